"""Work out how each deployment starts on this host."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_serve_plan
short_description: Work out each deployment's cards, environment and command
description:
  - A deployment that asks for a count of cards keeps the ones it has.
  - The entry point is chosen by the vllm that the service's user finds.
options:
  serve: {description: C(inferfleet_desired.serve)., type: dict, required: true}
  driver: {description: The fact C(driver_runtime)., type: dict, required: true}
  engine: {description: The fact C(engine_release)., type: dict, required: true}
  models: {description: Each deployment's model folder., type: dict, required: true}
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: Plan the deployments
  inferfleet_serve_plan:
    serve: "{{ inferfleet_desired.serve }}"
    driver: "{{ driver_runtime }}"
    engine: "{{ engine_release }}"
    models: "{{ model_release.paths }}"
  register: serve_plan
"""

RETURN = """
deployments: {description: Each one's settings with its cards, env and command., type: dict, returned: success}
launches: {description: What each unit runs., type: dict, returned: if the runtime wraps the servers}
services: {description: How each server's interpreter is started., type: list, returned: success}
tool_python: {description: The interpreter of the start guard., type: str, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    names = ("serve", "driver", "engine", "models")
    module = AnsibleModule(
        argument_spec={**CODE_OPTIONS, **{name: {"type": "dict", "required": True} for name in names}},
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.serve.plan import plan

    finish(module, lambda: plan(*(module.params[name] for name in names)))


if __name__ == "__main__":
    main()
