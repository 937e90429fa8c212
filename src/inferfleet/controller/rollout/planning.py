"""From the hosts' surveys and staged changes to one rollout."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace

from ...host.base.errors import FleetError
from ...host.base.records import Json
from . import groups
from .member import Member
from .waves import Move, plan_waves, replicas_of


def plan(members: Mapping[str, Member], gateway: Json | None, others: Callable[[], list[Json]]) -> Json:
    """`gateway` is the first gateway's {name, replicas}. Without one, `others` lists the unsurveyed hosts' replicas."""
    settled = groups.settle(members)
    members = {**members, **{host: replace(members[host], change=one["change"]) for host, one in settled.items()}}
    changes = {host: member.change for host, member in members.items() if member.change}
    takes = {host: members[host].may_serve(change["stops"], bool(gateway)) for host, change in changes.items()}
    replicas = gateway["replicas"] if gateway else _surveyed(members) + (others() if any(takes.values()) else [])
    wanted = _wanted_models(members, replicas)
    moves = [_move(host, members[host], change, takes[host], wanted) for host, change in changes.items()]
    try:
        waves, refusal = plan_waves(moves, [_as_surveyed(replica, members) for replica in replicas]), ""
    except FleetError as error:
        waves, refusal = [], str(error)
    claims = {move.host: _claim(move, members[move.host], gateway, replicas) for move in moves if move.takes}
    order = [asdict(wave) for wave in waves]
    return {"name": _name(members), "waves": order, "claims": claims, "refusal": refusal, "groups": settled}


def registry(surveys: Mapping[str, Json]) -> Json:
    """Only what is proved: a host in the middle of a switch is registered by the end of that switch."""
    return {
        host: {key: survey["current"][key] for key in ("address", "endpoints")}
        for host, survey in surveys.items()
        if survey.get("current") and not survey["switch"]
    }


def undo_target(surveys: Sequence[Json], named: str | None) -> Json:
    """The rollout to undo, and the inputs of the releases that it brought."""
    rollout = str(named or _last_rollout(surveys))
    known = {name for survey in surveys for name in survey["rollouts"]}
    if named and rollout not in known:
        raise FleetError(f"rollout_undo: these hosts know no rollout {named}, only: {', '.join(sorted(known))}.")
    return {"rollout": rollout, "inputs": sorted(_landed(surveys, rollout))}


def _last_rollout(surveys: Sequence[Json]) -> str:
    return max((name for survey in surveys for name in survey["rollouts"]), default="")


def _landed(surveys: Sequence[Json], rollout: str) -> set[str]:
    return {survey["current"]["inputs"] for survey in surveys if survey["landing"].get("rollout") == rollout}


def _surveyed(members: Mapping[str, Member]) -> list[Json]:
    return [
        {**replica, "address": member.survey["installed"]["address"]}
        for host, member in members.items()
        for replica in replicas_of(host, member.endpoints)
    ]


def _as_surveyed(replica: Json, members: Mapping[str, Member]) -> Json:
    """A frozen engine passes a health check. Replicas that nobody has asked count as ready until a claim does."""
    member = members.get(replica["host"])
    answers = member is None or replica["deployment"] in member.answering
    return {**replica, "ready": answers and replica.get("ready", True)}


def _wanted_models(members: Mapping[str, Member], replicas: Sequence[Json]) -> set[str]:
    """A model that the whole fleet is dropping has no minimum to keep."""
    changing = {host: member.change for host, member in members.items() if member.change}
    staying = [one for one in replicas if one["host"] not in changing or changing[one["host"]]["goal"] == "remove"]
    coming = [endpoint for change in changing.values() for endpoint in change["endpoints"].values()]
    return {model for item in (*staying, *coming) for model in item["models"]}


def _move(host: str, member: Member, change: Json, takes: list[str], wanted: set[str]) -> Move:
    settings, own = member.desired["rollout"], member.desired["fleet"]["minimums"]
    models = {model for name in takes for model in member.endpoints[name]["models"]} & wanted
    return Move(
        host=host,
        serving=change["takes_over"] or any(server["running"] for server in member.survey["servers"].values()),
        release=(change["vendor"], change["kind"]),
        takes=takes,
        endpoints=change["endpoints"],
        minimums={model: own.get(model, settings["min_ready"]) for model in sorted(models)},
        allow_downtime=settings["allow_downtime"],
        group=change.get("group", {}).get("hosts", ()),
    )


def _claim(move: Move, member: Member, gateway: Json | None, replicas: Sequence[Json]) -> Json:
    wanted: Json = {"deployments": move.takes, "minimums": move.minimums, "allow_downtime": move.allow_downtime}
    wanted["group"] = list(move.group)
    if gateway:
        return {"coordinator": gateway["name"], "wanted": {**wanted, "replicas": None}}
    related = _sharing_models(move.host, replicas)
    # Our own replicas have just answered, even if the coordinator has no route to them.
    polled = [{**one, "ready": True} if one["host"] == move.host else one for one in related]
    coordinator = member.desired["rollout"]["coordinator"] or min(replica["host"] for replica in related)
    return {"coordinator": coordinator, "wanted": {**wanted, "replicas": polled}}


def _sharing_models(host: str, replicas: Sequence[Json]) -> list[Json]:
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
