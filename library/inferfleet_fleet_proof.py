"""Prove the fleet through a gateway."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_fleet_proof
short_description: Send a client's request for each model through a gateway
description:
  - Runs on a gateway. Each model gets its C(liveness) request with the clients' key, and must have its minimum of
    ready replicas. A busy model, and a routed host that is not in the inventory, give warnings.
  - The action plugin takes every option from the inventory and the run.
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
options:
  models: {description: Each model's request and key and minimum as JSON text., type: str, required: true}
  hosts: {description: Only the models of these hosts are proved., type: list, elements: str, required: true}
  inventory: {description: Every inference host., type: list, elements: str, required: true}
"""

EXAMPLES = """
- name: Prove the fleet through a gateway
  inferfleet_fleet_proof:
  delegate_to: gateway1
"""

RETURN = """
findings: {description: Each model that a client cannot use as it should., type: list, returned: success}
"""

import json

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "models": {"type": "str", "required": True, "no_log": True},
            "hosts": {"type": "list", "elements": "str", "required": True},
            "inventory": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.gateway.proof import prove

    given = module.params
    finish(module, lambda: prove(json.loads(given["models"]), given["hosts"], given["inventory"]))


if __name__ == "__main__":
    main()
