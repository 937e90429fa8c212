"""The goals that leave a host's release as it is: a restart, a drain and an undrain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict, cast

from ...host.base.errors import FleetError
from ...host.serve.shapes import Target
from ...host.status.survey import Survey
from ..settings.rollout import RolloutSection
from .changes import Change, Goal, without_staging


class Operation(TypedDict):
    change: Change | None
    target: Target


def prepare(
    survey: Survey, goal: Goal, settings: RolloutSection, gateways: Sequence[str], fleet: Sequence[Survey]
) -> Operation:
    """`fleet` has the surveys of all hosts of the run, which only `rollout_deployments` needs."""
    target = cast(Target, {**survey["current"]})
    if goal != "drain" and (survey["switch"] or survey["unrecorded"]):
        raise FleetError(f"this host has an unfinished switch or a lost record. Run site.yml before you {goal} it.")
    if goal != "restart" and (not gateways or settings["drain_tasks"]):
        raise FleetError(f"only inferfleet's gateways can keep such a drain. Use your own balancer to {goal} the host.")
    names = sorted(survey["servers"])
    if goal == "restart" and settings["deployments"]:
        names = [name for name in names if name in settings["deployments"]]
        if unknown := sorted(set(settings["deployments"]) - {name for one in fleet for name in one["servers"]}):
            raise FleetError(f"rollout_deployments: no host of this run has {', '.join(unknown)}.")
    if goal == "restart" and not names:
        return {"change": None, "target": target}
    change = without_staging(survey, goal, settings["reason"] or f"{goal}.yml")
    if goal == "drain":
        return {"change": change, "target": target}
    change["endpoints"] = target.get("endpoints", {})
    if goal == "undrain":
        if unsound := [name for name, server in survey["servers"].items() if not server["sound"]]:
            causes = [one["text"] for one in survey["findings"]]
            raise FleetError(
                "\n".join([f"{', '.join(unsound)} would get traffic unproved. Run site.yml first:", *causes])
            )
        return {"change": {**change, "stops": []}, "target": target}
    # The proof would meet these only after the server had stopped.
    if drift := [one["text"] for one in survey["findings"] if one["kind"] not in ("server", "left_alone")]:
        raise FleetError("\n".join(["this host differs from its release. Run site.yml, which repairs it:", *drift]))
    if "span" in target:
        change["span"] = target["span"] = {**target["span"], "release": target["id"]}
    return {"change": {**change, "stops": names}, "target": {**target, "restarts": True}}
