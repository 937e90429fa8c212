---
DOCUMENTATION:
  name: inferfleet_needs_nothing
  short_description: Whether a run can skip a host
  description: The host and its group match the inventory and this inferfleet, and every gateway routes to them.
  positional: host, hostvars, unrouted
  options:
    _input: {description: The host's survey., type: dict, required: true}
    host: {description: Its name., type: str, required: true}
    hostvars: {description: The variable C(hostvars)., type: dict, required: true}
    unrouted: {description: The gateways that keep traffic from the host., type: list, required: true}

EXAMPLES: |
  result: "{{ rollout_survey | inferfleet_needs_nothing(inventory_hostname, hostvars, []) }}"

RETURN:
  _value: {description: Whether there is nothing to do., type: bool}
