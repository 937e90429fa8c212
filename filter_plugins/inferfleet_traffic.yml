---
DOCUMENTATION:
  name: inferfleet_traffic
  short_description: A host's error rate against that of its peers
  description: A host's error rate against that of its peers.
  positional: before, host, switched, baking
  options:
    _input:
      description: The result of a loop over the gateways with M(inferfleet_gateway) and C(state=counted).
      type: dict
      required: true
    before:
      description: An earlier such result.
      type: dict
      required: true
    host:
      description: The host's inventory name.
      type: str
      required: true
    switched:
      description: The hosts that are no peers, since they have switched too.
      type: list
      required: true
    baking:
      description: Without peers, compare with the counts from before.
      type: bool
      required: true

EXAMPLES: |
  result: "{{ counted | inferfleet_traffic(earlier, inventory_hostname, [], true) }}"

RETURN:
  _value:
    description: The figures of each deployment.
    type: dict
