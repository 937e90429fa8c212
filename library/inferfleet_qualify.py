"""Qualify a release on its canary."""

from __future__ import annotations

DOCUMENTATION = """
module: inferfleet_qualify
short_description: Compare a release with the one that it replaces, and watch it under traffic
description:
  - A release that does not pass is no failure of the module. It returns RV(fault).
  - Every step but V(look) renews the run's hold on the host.
options:
  step:
    description:
      - V(baseline) measures the drained servers of the current release, whenever they have no client.
      - V(judge) measures O(release) in the same way, compares the two, and keeps the figures.
      - V(bake) watches O(release) for one round. V(look) looks once, at a host whose switch is finished.
    type: str
    required: true
    choices: [baseline, judge, bake, look]
  run: {description: C(inferfleet_desired.run)., type: dict, required: true}
  release: {description: The id of the installed release., type: str}
  settings: {description: C(inferfleet_desired.qualify) as JSON. Its prompts may be private., type: str}
  deployments: {description: The deployments that this switch stops., type: list, elements: str, default: []}
  drain_timeout: {description: For V(baseline). How many seconds it may wait for clients., type: int, default: 300}
  accept: {description: For V(judge). The differences to accept., type: list, elements: str, default: []}
  starts: {description: For V(bake) and V(look). Each server's C(invocation) from its proof., type: dict, default: {}}
  traffic: {description: For V(bake) and V(look). From the filter C(inferfleet_traffic)., type: dict, default: {}}
  seconds: {description: For V(bake). The length of the whole bake., type: int, default: 60}
  round_seconds: {description: For V(bake). The length of this round., type: int, default: 5}
  began: {description: For V(bake). What the round before returned., type: float}
attributes:
  check_mode: {support: full, description: Names the step and sends no request.}
  diff_mode: {support: full, description: Names the step.}
"""

EXAMPLES = """
- name: Judge the release
  inferfleet_qualify:
    step: judge
    run: "{{ inferfleet_desired.run }}"
    release: "{{ serve_staged.release.id }}"
    settings: "{{ inferfleet_desired.qualify | to_json }}"
    deployments: [qwen]
"""

RETURN = """
fault: {description: Why the release must go. Empty if it may stay., type: str, returned: except from baseline}
figures:
  description: For each deployment, the C(check), C(verdict), C(value), C(limit) and C(text) of each figure.
  type: dict
  returned: from judge
summary: {description: The figures in one line., type: str, returned: from judge and the last round of a bake}
died: {description: Whether a request killed a server., type: bool, returned: from judge}
drain_timeout: {description: What the wait for clients left of O(drain_timeout)., type: int, returned: from baseline}
began: {description: When the bake began by the host's clock., type: float, returned: from bake}
is_over: {description: Whether the bake has passed., type: bool, returned: from bake}
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.inferfleet.host.module import CODE_OPTIONS, finish, load_code


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **CODE_OPTIONS,
            "step": {"type": "str", "required": True, "choices": ["baseline", "judge", "bake", "look"]},
            "run": {"type": "dict", "required": True},
            "release": {"type": "str"},
            "settings": {"type": "str", "no_log": True},
            "deployments": {"type": "list", "elements": "str", "default": []},
            "drain_timeout": {"type": "int", "default": 300},
            "accept": {"type": "list", "elements": "str", "default": []},
            "starts": {"type": "dict", "default": {}},
            "traffic": {"type": "dict", "default": {}},
            "seconds": {"type": "int", "default": 60},
            "round_seconds": {"type": "int", "default": 5},
            "began": {"type": "float"},
        },
        required_if=[
            *(("step", step, ("release",)) for step in ("judge", "bake", "look")),
            *(("step", step, ("settings",)) for step in ("baseline", "judge")),
        ],
        supports_check_mode=True,
    )
    load_code(module)
    from inferfleet.host.qualify import api, bake
    from inferfleet.host.rollout.switch import renew_hold
    from inferfleet.host.serve.release import Release

    def work() -> Any:
        given = module.params
        step = given["step"]
        if module.check_mode:
            return {"fault": "", "diff": {"prepared": step}}
        if step == "look":
            return bake.look(given["release"], given["starts"], given["traffic"])
        renew_hold(given["run"])
        if step == "baseline":
            return api.baseline(json.loads(given["settings"]), given["deployments"], given["drain_timeout"])
        release = Release.load(given["release"])
        if step == "judge":
            return api.judge(release, json.loads(given["settings"]), given["deployments"], given["accept"])
        timing = {key: given[key] for key in ("began", "seconds", "round_seconds")}
        return bake.watch(release, given["starts"], given["traffic"], **timing)

    finish(module, work)


if __name__ == "__main__":
    main()
