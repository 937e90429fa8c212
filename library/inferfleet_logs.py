"""Read the recent lines of a host's servers."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_logs
short_description: Read the recent lines of a host's servers
description: Secrets are masked, and prompts are left out.
options:
  deployment: {description: By default all of them., type: str}
  minutes: {description: How far to look back., type: float, default: 10}
  pattern: {description: A regular expression that a line must contain., type: str, default: ''}
  most: {description: How many lines to return., type: int, default: 200}
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: Read the recent lines of a host's servers
  inferfleet_logs:
  register: found
"""

RETURN = """
lines: {description: Each one's C(time) in seconds and its C(deployment) and C(text)., type: list, returned: success}
deployments: {description: Those of the host's kept releases., type: list, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code

OPTIONS = {
    "deployment": {"type": "str"},
    "minutes": {"type": "float", "default": 10},
    "pattern": {"type": "str", "default": ""},
    "most": {"type": "int", "default": 200},
}


def main() -> None:
    module = AnsibleModule(argument_spec={**CODE_OPTIONS, **OPTIONS}, supports_check_mode=True)
    load_code(module)
    from inferfleet.host.status import journal

    finish(module, lambda: journal.recent(**{name: module.params[name] for name in OPTIONS}))


if __name__ == "__main__":
    main()
