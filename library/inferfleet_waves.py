"""Documentation of an action that runs on the controller alone."""

DOCUMENTATION = """
module: inferfleet_waves
short_description: Plan the waves of a rollout
description:
  - Run it once. It reads C(rollout_survey) and C(rollout_change) of every host in the play, and contacts none.
options:
  gateway:
    description: The first gateway's C(name) and C(replicas). Without it, replicas are counted from the inventory.
    type: dict
attributes:
  check_mode: {support: full, description: Never changes anything.}
  diff_mode: {support: N/A, description: Never changes anything.}
"""

EXAMPLES = """
- name: Plan the waves
  inferfleet_waves:
  run_once: true
  register: rollout_plan
"""

RETURN = """
name: {description: The rollout's name., type: str, returned: success}
waves: {description: Each wave's C(kind) and C(hosts)., type: list, returned: success}
claims: {description: What each serving host asks of its coordinator., type: dict, returned: success}
groups: {description: The C(change) and C(outcome) of each member of a group., type: dict, returned: success}
trials: {description: Whether each host C(qualifies) and C(bakes) and C(is_watched)., type: dict, returned: success}
events: {description: Each host's event for the filter C(inferfleet_advance)., type: dict, returned: success}
refusal: {description: Why no order keeps the minimums. Empty if one does., type: str, returned: success}
text: {description: The plan for people to read., type: str, returned: success}
"""
