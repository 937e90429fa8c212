---
DOCUMENTATION:
  name: inferfleet_advance
  short_description: A host's next phase in a rollout
  description: The one function that decides what follows a phase, and how the rollout ends for a host.
  positional: event
  options:
    _input:
      description: The host's C(rollout_outcome), or none to begin.
      type: dict
    event:
      description: Its C(kind) is ok, failed, halted or unreachable. A failure has a C(cause).
      type: dict

EXAMPLES: |
  rollout_outcome: "{{ rollout_outcome | inferfleet_advance({'kind': 'ok'}) }}"

RETURN:
  _value:
    description: The next C(rollout_outcome), with its C(phase) and C(state), and after a failure its C(cause).
    type: dict
