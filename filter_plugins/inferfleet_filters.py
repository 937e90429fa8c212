"""The filters through which playbooks ask for decisions. Each has its page beside this file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from ansible import context

from inferfleet.controller.base.variables import plain
from inferfleet.controller.inventory import drafts, invocation
from inferfleet.controller.inventory.routes import wanted_routes
from inferfleet.controller.report import gateways
from inferfleet.controller.rollout import admission, changes, groups, planning, progress, traffic, transitions, trials
from inferfleet.controller.rollout.transitions import Event, HostRollout
from inferfleet.controller.rollout.waves import WaveFields
from inferfleet.host.base.records import Json
from inferfleet.host.qualify.shapes import Figure
from inferfleet.host.status.survey import Survey


def advance(host: HostRollout | None, event: Event | None = None) -> HostRollout:
    if not host or event is None:
        return transitions.begin()
    return transitions.advance(cast(HostRollout, plain(host)), cast(Event, plain(event)))


def change(survey: Survey, goal: changes.Goal, **details: object) -> changes.Change:
    builders: dict[str, Callable[..., changes.Change]] = {
        "release": changes.to_release,
        "undo": changes.to_previous,
        "remove": changes.to_nothing,
    }
    return builders[goal](survey, **details)


def group_fault(host: str, members: Sequence[str], hostvars: Json, reachable: Sequence[str]) -> str:
    unmarked = {"point": "", "span": {}}
    marks = {name: hostvars[name].get("rollout_mark", unmarked) if name in reachable else None for name in members}
    return groups.fault(host, marks)


def halt(
    hosts: Sequence[str], hostvars: Json, waves: Sequence[WaveFields], index: int, stop_after_canary: bool
) -> HostRollout:
    return progress.halt_reason(_outcomes(hosts, hostvars), waves, index, stop_after_canary)


def needs_nothing(survey: Survey, host: str, hostvars: Json, unrouted: Sequence[str]) -> bool:
    def survey_of(name: str) -> Survey | None:
        # A member of the host's group may have left the inventory.
        return survey if name == host else hostvars[name].get("rollout_survey") if name in hostvars else None

    return progress.needs_nothing(host, survey_of, unrouted)


def recalls(hosts: Sequence[str], hostvars: Json) -> dict[str, str]:
    found = {host: [hostvars[host].get(name) for name in ("rollout_outcome", "rollout_change")] for host in hosts}
    return trials.recalls({host: {"outcome": one, "change": change} for host, (one, change) in found.items() if change})


def error_rates(now: Json, before: Json, host: str, switched: Sequence[str], baking: bool) -> dict[str, list[Figure]]:
    def counters(calls: Json) -> traffic.Counters:
        return {call["item"]: call["counters"] for call in calls.get("results", ()) if "counters" in call}

    return traffic.judge(host, counters(before), counters(now), switched, baking)


def whole_plays(pattern: str, tags: Sequence[str]) -> str:
    invocation.require_whole_plays(context.CLIARGS, tags)
    return pattern


def _outcomes(hosts: Sequence[str], hostvars: Json) -> dict[str, HostRollout]:
    return {host: progress.outcome_of(hostvars[host]) for host in hosts}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {
            "inferfleet_advance": advance,
            "inferfleet_after_recall": transitions.after_recall,
            "inferfleet_cause": progress.cause_of,
            "inferfleet_change": change,
            "inferfleet_down": gateways.hosts_down,
            "inferfleet_draft": drafts.to_yaml,
            "inferfleet_gateway_faults": gateways.faults_to_report,
            "inferfleet_group_fault": group_fault,
            "inferfleet_halt": halt,
            "inferfleet_needs_nothing": needs_nothing,
            "inferfleet_recalls": recalls,
            "inferfleet_refusals": admission.refusals,
            "inferfleet_registry": planning.registry,
            "inferfleet_routes": wanted_routes,
            "inferfleet_traffic": error_rates,
            "inferfleet_undo_target": planning.undo_target,
            "inferfleet_whole_plays": whole_plays,
        }
