"""From the hosts' surveys and staged changes to one rollout."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

from ...host.base.endpoints import Replica, Route
from ...host.base.errors import FleetError
from ...host.gateway.api import Absence
from ...host.rollout.leases import Wanted
from ...host.status.survey import Survey
from ..release.desired import Desired
from . import groups, trials
from .changes import LEAVING, Change
from .member import Member
from .transitions import Event, Switch
from .waves import Move, WaveFields, plan_waves, replicas_of


class Gateway(TypedDict):
    name: str
    replicas: list[Replica]


class Claim(TypedDict):
    coordinator: str
    wanted: Wanted


class Plan(TypedDict):
    """The module inferfleet_waves documents these."""

    name: str
    waves: list[WaveFields]
    claims: dict[str, Claim]
    refusal: str
    groups: dict[str, groups.Settled]
    trials: dict[str, trials.Trial]


class UndoTarget(TypedDict):
    rollout: str
    inputs: list[str]
    """Of the releases that it brought."""


def plan(members: Mapping[str, Member], gateway: Gateway | None, others: Callable[[], list[Replica]]) -> Plan:
    """`gateway` is the first one. Without one, `others` lists the unsurveyed hosts' replicas."""
    settled = groups.settle(members)
    members = {**members, **{host: replace(members[host], change=one["change"]) for host, one in settled.items()}}
    changes = {host: member.change for host, member in members.items() if member.change}
    takes = {host: members[host].may_serve(change["stops"], bool(gateway)) for host, change in changes.items()}
    replicas = gateway["replicas"] if gateway else _surveyed(members) + (others() if any(takes.values()) else [])
    wanted = _wanted_models(members, replicas)
    moves = [
        _move(host, members[host], change, takes[host], wanted, trials.circumstances(host, members, replicas))
        for host, change in changes.items()
    ]
    try:
        waves, refusal = plan_waves(moves, [_as_surveyed(replica, members) for replica in replicas]), ""
    except FleetError as error:
        waves, refusal = [], str(error)
    claims = {move.host: _claim(move, members[move.host], gateway, replicas) for move in moves if move.takes}
    order = [WaveFields(kind=wave.kind, hosts=wave.hosts) for wave in waves]
    tried = trials.assign(waves, moves, members)
    return Plan(name=_name(members), waves=order, claims=claims, refusal=refusal, groups=settled, trials=tried)


def event_of(host: str, member: Member, plan: Plan, *, dry: bool) -> Event:
    """How the planning ended for `host`. A dry run shows the plan's refusal, and does not fail on it."""
    settled = plan["groups"].get(host)
    if settled and "cause" in settled["outcome"]:
        return {"kind": "failed", "cause": settled["outcome"]["cause"]}
    change = settled["change"] if settled else member.change
    if change is None:
        return {"kind": "ok"}
    # Unless the change restarts such a server anyway, the run would end with its fault still there.
    spared = [server for name, server in member.survey["servers"].items() if name not in change["stops"]]
    if causes := [cause for server in spared for cause in server.get("left_alone", ())]:
        return {"kind": "failed", "cause": "\n".join(causes)}
    if plan["refusal"] and not dry:
        return {"kind": "failed", "cause": plan["refusal"]}
    switch = Switch(
        goal=change["goal"],
        proved=bool(member.survey["current"] and not member.survey["switch"]),
        driver=change["driver"],
        takes_over=change["takes_over"],
        group_changes="group" in change and change["group"]["is_other_release"],
    )
    trial = plan["trials"].get(host)
    return {"kind": "ok", "switch": {**switch, **trial} if trial else switch}


def registry(surveys: Mapping[str, Survey]) -> dict[str, Route]:
    """Only what is proved: a host in the middle of a switch is registered by the end of that switch."""
    return {
        host: {"address": survey["current"]["address"], "endpoints": survey["current"]["endpoints"]}
        for host, survey in surveys.items()
        if survey.get("current") and not survey["switch"]
    }


def absences(hosts: Mapping[str, Desired], forget: bool) -> dict[str, Absence]:
    return {
        host: Absence(
            minimum=desired["rollout"]["min_ready"],
            minimums=desired["fleet"]["minimums"],
            allow_downtime=desired["rollout"]["allow_downtime"],
            forget=forget,
        )
        for host, desired in hosts.items()
    }


def undo_target(surveys: Sequence[Survey], named: str | None) -> UndoTarget:
    rollout = str(named or _last_rollout(surveys))
    known = {name for survey in surveys for name in survey["rollouts"]}
    if named and rollout not in known:
        raise FleetError(f"rollout_undo: these hosts know no rollout {named}, only: {', '.join(sorted(known))}.")
    return {"rollout": rollout, "inputs": sorted(_landed(surveys, rollout))}


def _last_rollout(surveys: Sequence[Survey]) -> str:
    return max((name for survey in surveys for name in survey["rollouts"]), default="")


def _landed(surveys: Sequence[Survey], rollout: str) -> set[str]:
    releases = [survey["current"] for survey in surveys if survey["landing"].get("rollout") == rollout]
    # A release is empty where its record is lost.
    return {release["inputs"] for release in releases if release}


def _surveyed(members: Mapping[str, Member]) -> list[Replica]:
    return [
        {**replica, "address": member.survey["installed"]["address"]}
        for host, member in members.items()
        for replica in replicas_of(host, member.endpoints)
    ]


def _as_surveyed(replica: Replica, members: Mapping[str, Member]) -> Replica:
    """A frozen engine passes a health check. Replicas that nobody has asked count as ready until a claim does."""
    member = members.get(replica["host"])
    answers = member is None or replica["deployment"] in member.answering
    in_doubt = member is not None and replica["deployment"] in member.in_doubt and replica.get("ready", True)
    return {**replica, "ready": answers and replica.get("ready", True), "in_doubt": in_doubt}


def _wanted_models(members: Mapping[str, Member], replicas: Sequence[Replica]) -> set[str]:
    """A model that the whole fleet is dropping has no minimum to keep."""
    changing = {host: member.change for host, member in members.items() if member.change}
    staying = [one for one in replicas if one["host"] not in changing or changing[one["host"]]["goal"] in LEAVING]
    coming = [endpoint for change in changing.values() for endpoint in change["endpoints"].values()]
    return {model for item in (*staying, *coming) for model in item["models"]}


def _move(host: str, member: Member, change: Change, takes: list[str], wanted: set[str], circumstances: str) -> Move:
    settings, own = member.desired["rollout"], member.desired["fleet"]["minimums"]
    models = {model for name in takes for model in member.endpoints[name]["models"]} & wanted
    return Move(
        host=host,
        serving=change["takes_over"] or any(server["running"] for server in member.survey["servers"].values()),
        release=(change["vendor"], change["kind"], circumstances),
        takes=takes,
        endpoints=change["endpoints"],
        minimums={model: own.get(model, settings["min_ready"]) for model in sorted(models)},
        allow_downtime=settings["allow_downtime"],
        group=change.get("group", {}).get("hosts", ()),
    )


def _claim(move: Move, member: Member, gateway: Gateway | None, replicas: Sequence[Replica]) -> Claim:
    wanted = Wanted(
        deployments=list(move.takes),
        minimums=dict(move.minimums),
        allow_downtime=move.allow_downtime,
        group=list(move.group),
        replicas=None,
    )
    if gateway:
        return {"coordinator": gateway["name"], "wanted": wanted}
    related = _sharing_models(move.host, replicas)
    # Our own replicas have just answered, even if the coordinator has no route to them.
    polled: list[Replica] = [{**one, "ready": True} if one["host"] == move.host else one for one in related]
    coordinator = member.desired["rollout"]["coordinator"] or min(replica["host"] for replica in related)
    return {"coordinator": coordinator, "wanted": {**wanted, "replicas": polled}}


def _sharing_models(host: str, replicas: Sequence[Replica]) -> list[Replica]:
    """The replicas of all hosts that are linked to `host` by shared models. They must agree on a coordinator."""
    hosts: set[str] = set()
    linked = {host}
    while linked != hosts:
        hosts = linked
        models = {model for replica in replicas if replica["host"] in hosts for model in replica["models"]}
        linked = hosts | {replica["host"] for replica in replicas if models & set(replica["models"])}
    return [replica for replica in replicas if replica["host"] in hosts]


def _name(members: Mapping[str, Member]) -> str:
    """A run that brings more hosts to the last rollout's releases continues it, so that one rollback undoes both."""
    surveys = [member.survey for member in members.values()]
    last = _last_rollout(surveys)
    changes = [member.change for member in members.values() if member.change]
    # A host may only be repaired, or restart with its group, on the release that it has.
    pending = {change["inputs"] for change in changes if change["is_new"]}
    return last if pending & _landed(surveys, last) else time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
