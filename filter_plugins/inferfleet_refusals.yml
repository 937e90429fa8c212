---
DOCUMENTATION:
  name: inferfleet_refusals
  short_description: Reasons not to change a host
  description: Reasons not to change a host.
  positional: desired, absent
  options:
    _input:
      description: The host's survey.
      type: dict
      required: true
    desired:
      description: The result of M(inferfleet_desired).
      type: dict
      required: true
    absent:
      description: The inference hosts that are not in this run.
      type: list
      default: []
    upgrade_only: {description: Refuse a host that has no release., type: bool, default: false}
    driver_pending: {description: Whether the driver must change., type: bool, default: false}
    staged: {description: The staged release from M(inferfleet_release)., type: dict}

EXAMPLES: |
  result: "{{ rollout_survey | inferfleet_refusals(inferfleet_desired) }}"

RETURN:
  _value:
    description: One message for each reason.
    type: list
