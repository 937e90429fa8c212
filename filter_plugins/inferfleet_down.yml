---
DOCUMENTATION:
  name: inferfleet_down
  short_description: The hosts with a server that does not answer
  description: The hosts whose C(verify_survey) has a server that does not answer.
  positional: hostvars
  options:
    _input:
      description: The names of the play's hosts.
      type: list
      required: true
    hostvars:
      description: The variable C(hostvars).
      type: dict
      required: true

EXAMPLES: |
  result: "{{ ansible_play_hosts_all | inferfleet_down(hostvars) }}"

RETURN:
  _value:
    description: Their names.
    type: list
