---
DOCUMENTATION:
  name: inferfleet_gateway_faults
  short_description: The gateways' faults that a host must report
  description: A gateway reports its own faults. The first active host reports those of gateways outside the run.
  positional: host, active
  options:
    _input:
      description: The results of M(inferfleet_fleet_proof) in a loop over the gateways.
      type: list
      required: true
    host:
      description: The host's inventory name.
      type: str
      required: true
    active:
      description: The variable C(ansible_play_hosts).
      type: list
      required: true

EXAMPLES: |
  result: "{{ proofs.results | inferfleet_gateway_faults(inventory_hostname, ansible_play_hosts) }}"

RETURN:
  _value:
    description: A message for each gateway.
    type: list
