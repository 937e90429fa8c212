---
DOCUMENTATION:
  name: inferfleet_gateway_keys
  short_description: The keys that a gateway takes
  description: The keys that a gateway takes.
  options:
    _input:
      description: The variables of the gateway.
      type: dict
      required: true

EXAMPLES: |
  result: "{{ hostvars.gateway1 | inferfleet_gateway_keys }}"

RETURN:
  _value:
    description: Those of C(gateway_api_key) and C(gateway_api_keys).
    type: list
