"""Prepare a host for undoing a rollout."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_undo
short_description: Mark a rollout's releases as refused, and find the way back from it
description:
  - Changes nothing that a server uses.
options:
  rollout: {description: The rollout's name., type: str, required: true}
  inputs: {description: The C(inputs) hash of each release that it brought., type: list, elements: str, default: []}
  keep_keys: {description: Refuse to go back to other API keys., type: bool, default: false}
attributes:
  check_mode: {support: full, description: Marks nothing.}
  diff_mode: {support: full, description: Names the rollout.}
"""

EXAMPLES = """
- name: Find the way back
  inferfleet_undo:
    rollout: 20260102T030405Z
  register: way_back
"""

RETURN = """
release: {description: The release to go back to. Empty where the rollout did not land., type: dict, returned: success}
standby: {description: The release to restart if only other members go back., type: dict, returned: in a group}
obstacle: {description: Why the host cannot go back., type: str, returned: where the release before is not kept}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "rollout": {"type": "str", "required": True},
            "inputs": {"type": "list", "elements": "str", "default": []},
            "keep_keys": {"type": "bool", "default": False, "no_log": False},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.rollout.undo import prepare

    finish(module, lambda: prepare(**module.params, check=module.check_mode))


if __name__ == "__main__":
    main()
