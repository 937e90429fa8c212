---
DOCUMENTATION:
  name: inferfleet_listing
  short_description: The text that the role history, logs or prune shows
  description: The text that the role history, logs or prune shows.
  positional: hostvars, role
  options:
    _input:
      description: The names of the play's hosts.
      type: list
      required: true
    hostvars:
      description: The variable C(hostvars).
      type: dict
      required: true
    role:
      description: V(history) takes the keyword C(most), V(logs) also C(deployment), and V(prune) takes C(dry).
      type: str
      required: true

EXAMPLES: |
  result: "{{ ansible_play_hosts | inferfleet_listing(hostvars, 'history', most=20) }}"

RETURN:
  _value:
    description: The text.
    type: str
