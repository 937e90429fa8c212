---
DOCUMENTATION:
  name: inferfleet_event
  short_description: What a host's history is to say of its switch
  description: What a host's history is to say of its switch.
  positional: reason
  options:
    _input:
      description: The variable C(rollout_outcome).
      type: dict
      required: true
    reason:
      description: The variable C(rollout_reason).
      type: str
      required: true

EXAMPLES: |
  result: "{{ rollout_outcome | inferfleet_event('a new fan') }}"

RETURN:
  _value:
    description: The C(outcome) and the C(note).
    type: dict
