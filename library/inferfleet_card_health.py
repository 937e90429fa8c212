"""Compute on each card."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_card_health
short_description: Prove that cards can compute
description:
  - Runs a small matmul on each card, in one process each, with the server's interpreter, environment and user.
  - Also fails on a card that the driver does not list, a module that differs from its libraries, and held memory.
attributes:
  check_mode: {support: none, description: The servers that a real run stops still hold the cards.}
  diff_mode: {support: N/A, description: Changes nothing.}
options:
  accelerator:
    description: The C(accelerator) section of the desired state.
    type: dict
    required: true
  settings:
    description: The C(driver) section of the desired state.
    type: dict
    required: true
  service:
    description: A server's C(python), C(env), C(cwd) and C(user).
    type: dict
    required: true
  indices:
    description: The cards on which servers are about to start.
    type: list
    elements: int
    required: true
  engine:
    description: C(engine_release.record), which selects the runtime. By default the engine runs on the host.
    type: dict
"""

EXAMPLES = """
- name: Compute on the first two cards
  inferfleet_card_health:
    accelerator: "{{ inferfleet_desired.accelerator }}"
    settings: "{{ inferfleet_desired.driver }}"
    service: "{{ serve_plan.services[0] }}"
    indices: [0, 1]
"""

RETURN = """
msg:
  description: Each card that failed, and why.
  type: str
  returned: failure
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "accelerator": {"type": "dict", "required": True},
            "settings": {"type": "dict", "required": True},
            "service": {"type": "dict", "required": True},
            "indices": {"type": "list", "elements": "int", "required": True},
            "engine": {"type": "dict", "default": {}},
        },
    )
    load_code(module)
    from inferfleet.host.driver.api import check_health
    from inferfleet.host.engine.api import runtime_of

    engine = module.params.pop("engine")
    finish(module, lambda: check_health(**module.params, runner=runtime_of(engine).runner(engine)))


if __name__ == "__main__":
    main()
