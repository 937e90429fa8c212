---
DOCUMENTATION:
  name: inferfleet_absences
  short_description: The hosts that gateways must do without
  description: The hosts that gateways must do without.
  positional: hostvars, retiring
  options:
    _input:
      description: The names of the play's hosts.
      type: list
      required: true
    hostvars:
      description: The variable C(hostvars).
      type: dict
      required: true
    retiring:
      description: Whether they are to be forgotten.
      type: bool
      required: true

EXAMPLES: |
  result: "{{ ansible_play_hosts | inferfleet_absences(hostvars, false) }}"

RETURN:
  _value:
    description: The option C(absent) of M(inferfleet_gateway).
    type: dict
