"""Run the preflight checks on a staged release."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_preflight
short_description: Say why staged deployments cannot work
description:
  - Asks the staged engine, in a private view with the staged patches, and compares the cards, the model and the host.
  - Fails with every finding if one is certain and not waived. It writes nothing but a cache of the engine's answers.
options:
  deployments: {description: The names of those to judge., type: list, elements: str, required: true}
  staged:
    description: Its C(plan), C(vendor), C(driver), C(driver_pending), C(engine), C(model) and C(patch_request).
    type: dict
    required: true
  settings: {description: The checks to C(waive) and the C(timeout)., type: dict, required: true}
  local: {description: The bundles and wheels on the controller. The action turns it into O(upload)., type: dict}
  upload: {description: An archive of blobs on the host. The action sets it., type: path}
attributes:
  check_mode: {support: full, description: Caches nothing. It warns of what is not yet there to be asked.}
  diff_mode: {support: none, description: It never reports a change.}
"""

EXAMPLES = """
- name: Check a deployment
  inferfleet_preflight:
    deployments: [qwen]
    staged: "{{ staged_release }}"
    settings: "{{ inferfleet_desired.preflight }}"
    local: "{{ inferfleet_desired.patch.local }}"
"""

RETURN = """
notes:
  description: The findings that do not refuse the release. The action shows them as warnings.
  type: list
  returned: to the action only
needs:
  description: The blobs that the action must supply before it calls again.
  type: dict
  returned: to the action only
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "deployments": {"type": "list", "elements": "str", "required": True},
            "staged": {"type": "dict", "required": True},
            "settings": {"type": "dict", "required": True},
            "upload": {"type": "path"},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.preflight.api import Staged, run

    given = module.params
    staged, upload = Staged(**given["staged"]), Path(given["upload"]) if given["upload"] else None
    finish(module, lambda: run(staged, given["deployments"], given["settings"], upload, check=module.check_mode))


if __name__ == "__main__":
    main()
