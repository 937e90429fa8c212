---
DOCUMENTATION:
  name: inferfleet_operation
  short_description: What a restart, a drain or an undrain is to do on a host
  description: What a restart, a drain or an undrain is to do on a host.
  positional: goal, settings, gateways, fleet
  options:
    _input:
      description: The host's survey.
      type: dict
      required: true
    goal:
      description: V(restart), V(drain) or V(undrain).
      type: str
      required: true
    settings:
      description: C(inferfleet_desired.rollout).
      type: dict
      required: true
    gateways:
      description: Their names.
      type: list
      required: true
    fleet:
      description: The surveys of all hosts of the run.
      type: list
      required: true

EXAMPLES: |
  result: "{{ rollout_survey | inferfleet_operation('restart', inferfleet_desired.rollout, [], [rollout_survey]) }}"

RETURN:
  _value:
    description: The C(change), which may be none, and the C(target).
    type: dict
