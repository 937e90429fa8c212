"""Prove a release's servers."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_proof
short_description: Wait for a release's servers, and prove the live processes
description:
  - First hashes every patched file, looks for new installs and shadows, and runs the bundles' declared checks.
  - Fails at once, with the log, if a server dies while it starts.
  - Each server must pass its probes, have started after the last change, map no deleted library and every required
    one, be the only listener on its port, refuse requests without its key, and log nothing that is forbidden.
options:
  release: {description: The id of the installed release., type: str, required: true}
  disk:
    description: Also require that the survey finds nothing wrong with the driver, engine, models and units.
    type: bool
    default: true
  group:
    description: The hosts that the release's deployment spans. The action stops waiting once one of them has failed.
    type: list
    elements: str
  resume: {description: Where the last round of a group's wait ended. The action sets it., type: dict}
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: Prove the servers
  inferfleet_proof:
    release: "{{ serve_staged.release.id }}"
"""

RETURN = """
servers:
  description: For each deployment, its C(answers), which C(libraries) are mapped, and its unit's C(invocation).
  type: dict
  returned: success
summary: {description: The same in one line., type: str, returned: success}
waiting: {description: Deployments whose new unit takes effect at their next restart., type: list, returned: success}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "release": {"type": "str", "required": True},
            "disk": {"type": "bool", "default": True},
            "resume": {"type": "dict"},
        },
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.serve.proof import prove
    from inferfleet.host.serve.release import Release
    from inferfleet.host.status import disk_proof

    def work() -> Any:
        release = Release.load(module.params["release"])
        if not module.params["resume"]:
            disk_proof.prove(release, patches_only=not module.params["disk"])
        return prove(release, module.params["resume"], going_back=not module.params["disk"])

    finish(module, work)


if __name__ == "__main__":
    main()
