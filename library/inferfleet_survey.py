"""Look at a host."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_survey
short_description: Tell whether a host is as its record and the inventory say
description:
  - Re-hashes the patched files and units, looks for new installs and shadows, checks the driver, the engine, the
    models and the live processes, and sends each server its liveness request and its probes.
options:
  identity:
    description: C(inferfleet_desired.identity). Without it, the host is only compared with its own record.
    type: dict
  keep_code:
    description: Let the host keep inferfleet's compiled code in C(/var/cache/inferfleet), for later calls.
    type: bool
    default: false
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: Survey the host
  inferfleet_survey:
    identity: "{{ inferfleet_desired.identity }}"
  register: survey
"""

RETURN = """
converged: {description: Whether nothing was found., type: bool, returned: success}
code_changed:
  description: Whether another version of inferfleet staged the release, which is otherwise as wanted. It is no finding.
  type: bool
  returned: success
findings:
  description: Each with C(kind), C(subject), C(cause), and the last two together as C(text).
  type: list
  returned: success
servers:
  description: >-
    For each deployment, C(running), C(answering), C(sound), which C(libraries) are mapped, and whether a change of
    inferfleet's own to the unit is C(waiting) for the next restart. One that C(may_serve) has clients, as far as anyone
    can tell. One that is not sound either C(needs_restart), or has only findings for which it is C(left_alone).
  type: dict
  returned: success
hand_started: {description: Process ids of other vLLM servers if there is work., type: list, returned: success}
unrecorded: {description: Whether each unit runs whose release record is lost., type: dict, returned: success}
current: {description: The last release that passed its proofs. Empty if none has., type: dict, returned: success}
installed: {description: The release whose units are in place., type: dict, returned: success}
contents: {description: What the closing table shows of the installed release., type: dict, returned: success}
switch: {description: The C(owner) of an unfinished switch. Empty without one., type: dict, returned: success}
has_account: {description: Whether the default user and the working directory exist., type: bool, returned: success}
revision: {description: A count that every switch raises., type: int, returned: success}
landing: {description: The C(rollout) that brought the current release., type: dict, returned: success}
rollouts: {description: The rollouts that tried to change this host., type: list, returned: success}
undone: {description: The releases that were rolled back by hand., type: dict, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(argument_spec={**CODE_OPTIONS, "identity": {"type": "dict"}}, supports_check_mode=True)
    load_code(module)
    from inferfleet.host.status.survey import survey

    finish(module, lambda: survey(module.params["identity"]))


if __name__ == "__main__":
    main()
