---
DOCUMENTATION:
  name: inferfleet_after_recall
  short_description: A recalled host's outcome after its rollback
  description: A recalled host's outcome after its rollback.
  positional: rollback
  options:
    _input:
      description: Its C(rollout_outcome) when it was recalled.
      type: dict
      required: true
    rollback:
      description: Its C(rollout_outcome) after the rollback.
      type: dict
      required: true

EXAMPLES: |
  result: "{{ recalled | inferfleet_after_recall(rollout_outcome) }}"

RETURN:
  _value:
    description: The next C(rollout_outcome).
    type: dict
