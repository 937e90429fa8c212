"""Find hand-started vLLM servers."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_server_info
short_description: Draft inventory variables from the vLLM servers that were started by hand
description:
  - Keys and tokens stay on the host. A server in a container is drafted if docker or podman runs it.
options:
  bundle_folder:
    description: Where the action writes the edits of such a container as a bundle, on the controller.
    type: path
attributes:
  check_mode: {support: full, description: Writes no bundle.}
  diff_mode: {support: N/A, description: Never changes the host.}
"""

EXAMPLES = """
- name: Find the servers
  inferfleet_server_info:
  register: found
"""

RETURN = """
variables:
  description: The engine, C(patch_bundles) and C(serve_deployments), for the filter C(inferfleet_draft). Or empty.
  type: dict
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(argument_spec=CODE_OPTIONS, supports_check_mode=True)
    load_code(module)
    from inferfleet.host.serve import drafts, hand_started

    finish(module, lambda: drafts.draft(hand_started.find()))


if __name__ == "__main__":
    main()
