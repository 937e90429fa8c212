"""Stage a release."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_release
short_description: Store a release on a host, beside the live one
description:
  - Changes nothing that a server uses. It fails if another program holds one of the release's ports.
  - The action of the same name renders the units, and adds the secrets and the start guard.
options:
  plan: {description: The result of M(inferfleet_serve_plan). The action turns it into O(files)., type: dict}
  parts:
    description:
      - Without them nothing is staged, and the result has only C(replaces_keys).
      - The release's C(identity), C(vendor), C(patch_request), and C(driver), C(engine) and C(model) records.
    type: dict
  restart:
    description: Deployments that must restart even if nothing that they use has changed yet.
    type: list
    elements: str
    default: []
  take_over:
    description: Accept a hand-started vLLM server on one of the ports.
    type: bool
    default: false
  files: {description: The units and secrets as JSON. The action sets it., type: str}
attributes:
  check_mode: {support: full, description: Stores nothing.}
  diff_mode: {support: full, description: Shows what the switch will do to each unit. Secrets are only named.}
"""

EXAMPLES = """
- name: Stage the release
  inferfleet_release:
    plan: "{{ serve_plan }}"
    parts: "{{ release_parts }}"
  register: staged
"""

RETURN = """
release:
  description: Its C(id) and C(endpoints), and in C(stops) what the switch starts, restarts or removes.
  type: dict
  returned: success
"""

import json

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "parts": {"type": "dict"},
            "restart": {"type": "list", "elements": "str", "default": []},
            "take_over": {"type": "bool", "default": False},
            # One string, because Ansible masks every value of a no_log dict wherever it occurs in the result.
            "files": {"type": "str", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    zipapp = load_code(module)
    from inferfleet.host.serve.release import Release
    from inferfleet.host.serve.staging import replaced_keys, stage

    given = module.params
    if given["parts"] is None:
        secrets = json.loads(given["files"])["secrets"]
        finish(module, lambda: {"release": {"replaces_keys": replaced_keys(secrets), "changes_units": False}})
    release = Release.new({**given["parts"], **json.loads(given["files"])})
    options = {"restart": given["restart"], "take_over": given["take_over"], "check": module.check_mode}
    finish(module, lambda: stage(release, zipapp.read_bytes(), **options))


if __name__ == "__main__":
    main()
