"""Each host's outcome, and when to halt.

Ansible's own failure controls overlook rescued and unreachable hosts. So each host marks its progress in
`rollout_outcome`, and a wave starts only if the marks are as they should be.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...host.base.records import Json

DONE = {"unchanged", "updated", "undone", "removed"}


def outcome_of(variables: Mapping[str, Any]) -> Json:
    """A host that was surveyed and needed nothing carries no mark, which saves it a task."""
    surveyed = "servers" in variables.get("rollout_survey", ())
    return variables.get("rollout_outcome") or ({"state": "unchanged"} if surveyed else {})


def halt_reason(outcomes: Mapping[str, Json], waves: Sequence[Json], index: int, stop_after_canary: bool) -> Json:
    """Why the wave at `index` must not start: {state, cause}, or nothing."""
    kind = waves[index]["kind"]
    # Idle hosts serve nobody, so another host's failure is no reason to hold them back.
    if kind == "idle":
        return {}
    if stop_after_canary and any(wave["kind"] == "wave" for wave in waves[: index + 1]):
        return {"state": "staged", "note": "rollout_stop_after_canary is set"}
    earlier = {host for wave in waves[:index] for host in wave["hosts"]}
    for host, outcome in outcomes.items():
        state = outcome.get("state")
        if state not in DONE and (host in earlier or state != "staged"):
            return {"state": "staged", "note": f"the rollout halted because of {host}"}
    return {}


def cause_of(result: Mapping[str, Any]) -> str:
    """The message of a failed task, or of its failed items."""
    items = [item for item in result.get("results", ()) if isinstance(item, Mapping)]
    items = [item for item in items if item.get("failed") or item.get("unreachable")]
    return "\n".join(map(cause_of, items)) or str(result.get("msg") or result.get("stderr") or "no message")


def describe_plan(plan: Json, changes: Mapping[str, Json]) -> str:
    lines = [f"Rollout {plan['name']}", *filter(None, [plan["refusal"]])]
    waves = plan["waves"] or [{"kind": "waiting", "hosts": list(changes)}]
    for number, wave in enumerate(waves, 1):
        lines.append(f"{number}. {wave['kind']}")
        for host in wave["hosts"]:
            change = changes[host]
            # A worker has no endpoint.
            kept = change["endpoints"] or [change.get("span", {}).get("deployment")]
            effects = {
                "starts or restarts": [name for name in change["stops"] if name in kept],
                "removes": [name for name in change["stops"] if name not in kept],
            }
            done = [f"{verb} {', '.join(names)}" for verb, names in effects.items() if names] or ["restarts nothing"]
            lines.append(f"   {host}: {'; '.join(done)}")
            lines += [f"     - {reason}" for reason in change["reasons"]]
    return "\n".join(lines) + "\n"
