"""Adopt or build a host's engine."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_engine
short_description: Adopt a vendor's vLLM, build a venv, or fetch and examine an image
description:
  - Builds in a new, root-owned folder that is named by its inputs, and never changes an engine that exists.
  - A task gives O(engine), O(runtime), O(serve) and O(installs_pending). The action of the same name chooses and
    sends the packages, and fills in the other options.
attributes:
  check_mode: {support: full, description: Fetches and builds nothing.}
  diff_mode: {support: full, description: Names the folder to be built.}
options:
  engine:
    description: The engine's section of the desired state.
    type: dict
  runtime:
    description: The fact C(driver_runtime).
    type: dict
  serve:
    description: The serving section of the desired state.
    type: dict
  vendor:
    description: The host's vendor, whose data says how a container gets the cards.
    type: str
    default: cpu
  installs_pending:
    description: In check mode, whether an earlier step would have installed the interpreter or the vendor's vLLM.
    type: bool
    default: false
  fetch_only:
    description: Send what a build would need, and build nothing. For use before a driver change, without O(runtime).
    type: bool
    default: false
  request:
    description: The interpreter, its environment and user, and a hash of the packages.
    type: dict
  login:
    description: The registry's C(username) and C(password), as JSON.
    type: str
  steps:
    description: What to install, in order, from files that are on the host.
    type: list
    elements: dict
"""

EXAMPLES = """
- name: Adopt or build the engine
  inferfleet_engine:
    engine: "{{ inferfleet_desired.engine }}"
    runtime: "{{ driver_runtime }}"
    serve: "{{ inferfleet_desired.serve }}"
"""

RETURN = """
release:
  description: The engine's C(python), C(root), C(pythonpath), C(env), C(present) and C(record).
  type: dict
  returned: unless O(fetch_only)
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "request": {"type": "dict", "required": True},
            "steps": {"type": "list", "elements": "dict"},
            # One string, because Ansible masks every value of a no_log dict wherever it occurs in the result.
            "login": {"type": "str", "no_log": True},
            "fetch_only": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.engine.api import converge, foresee
    from inferfleet.host.engine.runtime import Request
    from inferfleet.host.serve.state import HostState

    def work() -> Any:
        given = module.params
        earlier = (
            [release.engine for release in HostState.load().kept_releases()] if "image" in given["request"] else []
        )
        request = Request(**given["request"], login=json.loads(given["login"] or "null"), earlier=earlier)
        return (
            foresee(request) if given["fetch_only"] else converge(request, given["steps"], check_mode=module.check_mode)
        )

    finish(module, work)


if __name__ == "__main__":
    main()
