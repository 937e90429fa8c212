"""Stage a host's patches."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_patch
short_description: Stage the patches for every install of a package
description:
  - Works out each install's original files plus the bundles, and makes every refusal. It changes no install;
    M(inferfleet_switch) does.
  - The action of the same name sends the blobs that the host lacks in one archive.
options:
  request:
    description: The compiled bundles and where to apply them.
    type: dict
    required: true
  local:
    description: The controller's C(bundles) and C(wheels). Only the action reads it.
    type: dict
  engine:
    description: C(engine_release.record), which selects the runtime. By default the engine runs on the host.
    type: dict
  engine_present:
    description: False in a dry run that has yet to build the engine. The action then only lists the steps.
    type: bool
    default: true
  upload:
    description: An archive of blobs on the host. The action sets it.
    type: path
attributes:
  check_mode:
    description: Works out the same changes, and writes only to a temporary folder.
    support: full
  diff_mode:
    description: Shows each text file's diff, and each binary's hash.
    support: full
"""

EXAMPLES = """
- name: Stage an earlier release's patches again
  inferfleet_patch:
    request: "{{ patch_plan.request }}"
    local: "{{ inferfleet_desired.patch.local }}"
"""

RETURN = """
changes:
  description: Each path that changes, with the action C(add), C(update) or C(remove).
  type: list
  returned: when the host has an engine
installs:
  description: Each install found, with its version and whether it is served and patched.
  type: list
  returned: when the host has an engine
planned:
  description: The steps, where a dry run has nothing to try them on.
  type: list
  returned: in check mode on a host with no engine or model yet
serving_changed:
  description: Whether the switch changes a file that a service loads.
  type: bool
  returned: success
request:
  description: O(request) with the controller's verdicts on versions, as the release stores it.
  type: dict
  returned: success
engine:
  description: O(engine) with the layer that holds the patches.
  type: dict
  returned: for an image
needs:
  description: The blobs and version verdicts that the action must supply before it calls again.
  type: dict
  returned: to the action only
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "request": {"type": "dict", "required": True},
            "engine": {"type": "dict", "default": {}},
            "upload": {"type": "path"},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.engine.api import runtime_of

    upload = Path(module.params["upload"]) if module.params["upload"] else None

    def work() -> Any:
        engine, request, check = module.params["engine"], module.params["request"], module.check_mode
        result = runtime_of(engine).stage_patches(engine, request, upload, check=check, diff=check and module._diff)
        return result if check else {**result, "changed": upload is not None}

    finish(module, work)


if __name__ == "__main__":
    main()
