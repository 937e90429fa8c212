"""Free a host's disk, or the controller's cache."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_prune
short_description: Free a host's disk, or the controller's cache
description: A host keeps all that its current and its previous release need.
options:
  inputs: {description: Those of the inventory. A staged release that has them stays., type: str}
  hosts: {description: Prune the controller for these hosts of the inventory. Only the action reads it., type: list}
  keep_days: {description: With O(hosts). Files that were fetched since then stay., type: float, default: 7}
attributes:
  check_mode: {support: full, description: Says what would be freed.}
  diff_mode: {support: full, description: Lists the paths.}
"""

EXAMPLES = """
- name: Free a host's disk, or the controller's cache
  inferfleet_prune:
  register: found
"""

RETURN = """
removed: {description: The paths and the tags of images., type: list, returned: success}
bytes: {description: What that frees apart from images., type: int, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(argument_spec={**CODE_OPTIONS, "inputs": {"type": "str"}}, supports_check_mode=True)
    load_code(module)
    from inferfleet.host.rollout import pruning

    finish(module, lambda: pruning.prune(module.params["inputs"], check=module.check_mode))


if __name__ == "__main__":
    main()
