"""Look at a host, for the report."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_details
short_description: Survey a host, and list its cards, installs and routes
description:
  - Does what M(inferfleet_survey) does, and adds what only the report needs. The host's secrets are masked.
  - A part that cannot be looked at holds only an C(error).
options:
  inference:
    description: For an inference host, the C(identity), C(accelerator) and C(driver) of C(inferfleet_desired).
    type: dict
  gateway: {description: Whether the host is a gateway., type: bool, default: false}
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: List a gateway's routes
  inferfleet_details:
    gateway: true
  register: details
"""

RETURN = """
inference:
  description: The C(survey), the cards as they are now (C(hardware)), the installs (C(patching)) and vLLM's C(flags).
  type: dict
  returned: for an inference host
gateway: {description: The C(replicas) as HAProxy has them., type: dict, returned: for a gateway}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={**CODE_OPTIONS, "inference": {"type": "dict"}, "gateway": {"type": "bool", "default": False}},
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.status.details import details

    finish(module, lambda: details(module.params["inference"], module.params["gateway"]))


if __name__ == "__main__":
    main()
