"""List what was done to a host."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_history
short_description: List what was done to a host
description: Reads the record that M(inferfleet_switch) adds to.
options: {}
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: List what was done to a host
  inferfleet_history:
  register: found
"""

RETURN = """
events:
  description: Oldest first, each with C(time), C(operator), C(rollout), C(outcome), C(release), C(bundles) and C(note).
  type: list
  returned: success
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(argument_spec={**CODE_OPTIONS}, supports_check_mode=True)
    load_code(module)
    from inferfleet.host.status import history

    finish(module, lambda: history.read())


if __name__ == "__main__":
    main()
