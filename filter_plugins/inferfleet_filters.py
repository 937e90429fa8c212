"""The filters through which playbooks ask for decisions. Each has its page beside this file."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from ansible import context
from ansible.module_utils.parsing.convert_bool import boolean

from inferfleet.controller.base.variables import plain
from inferfleet.controller.inventory import drafts, invocation
from inferfleet.controller.inventory.routes import wanted_routes
from inferfleet.controller.report import gateways, listings
from inferfleet.controller.rollout import (
    admission,
    changes,
    groups,
    operations,
    planning,
    progress,
    traffic,
    transitions,
    trials,
)
from inferfleet.controller.rollout.transitions import Event, HostRollout
from inferfleet.controller.rollout.waves import WaveFields
from inferfleet.controller.settings.gateway import keys_of
from inferfleet.host.base.records import Json
from inferfleet.host.gateway.api import Absence
from inferfleet.host.qualify.shapes import Figure
from inferfleet.host.status.survey import Survey


def absences(hosts: Sequence[str], hostvars: Json, retiring: bool) -> dict[str, Absence]:
    surveys = {host: hostvars[host]["rollout_survey"] for host in hosts}
    # No switch would take a reimaged host off the gateways.
    signs = ("installed", "switch", "unrecorded") if retiring else ("servers", "converged", "findings")
    absent = [host for host, survey in surveys.items() if not any(map(survey.get, signs))]
    return planning.absences({host: hostvars[host]["inferfleet_desired"] for host in absent}, retiring)


def away(hosts: Sequence[str], hostvars: Json, wanted: bool) -> list[str]:
    return sorted(host for host in hosts if boolean(hostvars[host].get("rollout_away") or False) == wanted)


def listing(hosts: Sequence[str], hostvars: Json, role: str, **options: object) -> str:
    texts: dict[str, Callable[..., str]] = {
        "history": listings.history,
        "logs": listings.logs,
        "prune": listings.pruned,
    }
    return texts[role]({host: plain(hostvars[host][f"{role}_found"]) for host in hosts}, **options)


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
            "inferfleet_absences": absences,
            "inferfleet_advance": advance,
            "inferfleet_after_recall": transitions.after_recall,
            "inferfleet_away": away,
            "inferfleet_cause": progress.cause_of,
            "inferfleet_change": change,
            "inferfleet_down": gateways.hosts_down,
            "inferfleet_draft": drafts.to_yaml,
            "inferfleet_event": transitions.for_history,
            "inferfleet_gateway_faults": gateways.faults_to_report,
            "inferfleet_gateway_keys": keys_of,
            "inferfleet_group_fault": group_fault,
            "inferfleet_halt": halt,
            "inferfleet_listing": listing,
            "inferfleet_needs_nothing": needs_nothing,
            "inferfleet_operation": operations.prepare,
            "inferfleet_recalls": recalls,
            "inferfleet_refusals": admission.refusals,
            "inferfleet_registry": planning.registry,
            "inferfleet_routes": wanted_routes,
            "inferfleet_traffic": error_rates,
            "inferfleet_undo_target": planning.undo_target,
            "inferfleet_whole_plays": whole_plays,
        }
