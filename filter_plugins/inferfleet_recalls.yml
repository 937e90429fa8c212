---
DOCUMENTATION:
  name: inferfleet_recalls
  short_description: The hosts that have a release which failed on any host
  description: The hosts that have a release which failed on any host.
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
  result: "{{ ansible_play_hosts_all | inferfleet_recalls(hostvars) }}"

RETURN:
  _value:
    description: The cause, for each host that must go back.
    type: dict
