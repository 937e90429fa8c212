---
DOCUMENTATION:
  name: inferfleet_away
  short_description: The hosts that are away, or those that are not
  description: The hosts that are away, or those that are not.
  positional: hostvars, wanted
  options:
    _input:
      description: The names of hosts.
      type: list
      required: true
    hostvars:
      description: The variable C(hostvars).
      type: dict
      required: true
    wanted:
      description: The value of C(rollout_away) to select.
      type: bool
      required: true

EXAMPLES: |
  result: "{{ groups.inference | inferfleet_away(hostvars, true) }}"

RETURN:
  _value:
    description: The names, sorted.
    type: list
