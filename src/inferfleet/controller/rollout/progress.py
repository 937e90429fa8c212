"""Each host's outcome, and when to halt.

Ansible's own failure controls overlook rescued and unreachable hosts. So each host marks its progress in
`rollout_outcome`, and a wave starts only if the marks are as they should be.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ...host.status.survey import Survey
from .changes import Change
from .planning import Plan
from .transitions import REACHED, HostRollout
from .trials import Trial
from .waves import WaveFields

FILTER_PREFACE = re.compile(r"^.*?The filter plugin 'inferfleet_\w+' failed: ")
LONGEST_CRASH = 2000
DONE = {"unchanged", "away", "retired", *REACHED.values()}


def outcome_of(variables: Mapping[str, Any]) -> HostRollout:
    """A host that was surveyed and needed nothing carries no mark, which saves it a task."""
    surveyed = "servers" in variables.get("rollout_survey", ())
    marked: HostRollout | None = variables.get("rollout_outcome")
    if not (marked or surveyed) and variables.get("inferfleet_desired", {}).get("rollout", {}).get("away"):
        return {"state": "away"}
    return marked or ({"state": "unchanged"} if surveyed else {})


def needs_nothing(host: str, survey_of: Callable[[str], Survey | None], unrouted: Collection[str]) -> bool:
    """`unrouted` names the gateways that keep traffic from the host, though no operator has drained it."""
    own = survey_of(host)
    group = own["current"].get("span", {}).get("hosts", []) if own else []
    surveys = [own, *(survey_of(member) for member in group if member != host)]
    return not unrouted and all(survey and survey.get("converged") and not survey["code_changed"] for survey in surveys)


def halt_reason(
    outcomes: Mapping[str, HostRollout], waves: Sequence[WaveFields], index: int, stop_after_canary: bool
) -> HostRollout:
    """Why the wave at `index` must not start, as its hosts' `state` and `note`; or nothing."""
    kind = waves[index]["kind"]
    # Idle hosts serve nobody, so another host's failure is no reason to hold them back.
    if kind == "idle":
        return {}
    if stop_after_canary and any(wave["kind"] == "wave" for wave in waves[: index + 1]):
        return {"state": "staged", "note": "rollout_stop_after_canary is set"}
    earlier = {host for wave in waves[:index] for host in wave["hosts"]}
    # A host that is still staged was itself held back, unless nobody else is at fault.
    for host, outcome in sorted(outcomes.items(), key=lambda item: item[1].get("state") == "staged"):
        state = outcome.get("state")
        if state not in DONE and (host in earlier or state != "staged"):
            return {"state": "staged", "note": f"the rollout halted because of {host}"}
    return {}


def cause_of(result: Mapping[str, Any]) -> str:
    """The message of a failed task, or of its failed items."""
    items = [item for item in result.get("results", ()) if isinstance(item, Mapping)]
    items = [item for item in items if item.get("failed") or item.get("unreachable")]
    # Of a module that has crashed, only this tells why.
    crash = str(result.get("module_stderr") or result.get("module_stdout") or "").strip()[-LONGEST_CRASH:]
    message = FILTER_PREFACE.sub("", str(result.get("msg") or result.get("stderr") or "no message"))
    return "\n".join(map(cause_of, items) if items else filter(None, [message, crash]))


def describe_plan(plan: Plan, changes: Mapping[str, Change]) -> str:
    lines = [f"Rollout {plan['name']}", *filter(None, [plan["refusal"]])]
    waves: list[tuple[str, list[str]]] = [(wave["kind"], wave["hosts"]) for wave in plan["waves"]]
    for number, (kind, hosts) in enumerate(waves or ([("waiting", list(changes))] if changes else []), 1):
        lines.append(f"{number}. {kind}")
        alike: dict[tuple[str, ...], list[str]] = {}
        for host in hosts:
            texts = (_effects(changes[host], plan["trials"].get(host)), *changes[host]["reasons"])
            alike.setdefault(texts, []).append(host)
        for (effects, *reasons), names in alike.items():
            lines += [f"   {', '.join(names)}: {effects}", *(f"     - {reason}" for reason in reasons)]
    return "\n".join(lines) + "\n"


def _effects(change: Change, trial: Trial | None) -> str:
    if change["goal"] in ("drain", "undrain"):
        return f"is {change['goal']}ed"
    # A worker has no endpoint.
    kept = change["endpoints"] or [change.get("span", {}).get("deployment")]
    effects = {
        "starts or restarts": [name for name in change["stops"] if name in kept],
        "removes": [name for name in change["stops"] if name not in kept],
    }
    done = [f"{verb} {', '.join(names)}" for verb, names in effects.items() if names] or ["restarts nothing"]
    done += ["qualifies and bakes it" if trial["bakes"] else "qualifies it"] if trial and trial["qualifies"] else []
    return "; ".join(done)
