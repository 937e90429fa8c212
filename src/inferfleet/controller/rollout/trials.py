"""Which hosts qualify a release, which are looked at again, and which go back when it fails."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...host.base.endpoints import Replica
from .changes import Change
from .member import Member
from .transitions import HostRollout
from .waves import Move, Wave


class Trial(TypedDict):
    qualifies: bool
    bakes: bool
    is_watched: bool


class Switched(TypedDict):
    """A host with a change, as its variables show it after the waves."""

    outcome: HostRollout
    change: Change


def circumstances(host: str, members: Mapping[str, Member], replicas: Sequence[Replica]) -> str:
    """Hosts share a canary only if these agree: a repair, or a server that is down or drained, proves nothing."""
    member = members[host]
    if not (member.change and _is_new(host, members)):
        return ""
    stops = set(member.change["stops"])
    held = {one["deployment"] for one in replicas if one["host"] == host and one.get("drained_by") == "operator"}
    names = [sorted(stops & set(some)) for some in (stops, member.answering, held)]
    is_unfinished = bool(member.survey.get("switch"))
    return json.dumps([member.survey["current"].get("kind"), names, is_unfinished, member.desired.get("qualify")])


def assign(waves: Sequence[Wave], moves: Sequence[Move], members: Mapping[str, Member]) -> dict[str, Trial]:
    """Idle hosts switch together. The first of each kind is checked all the same, as far as it can be."""
    by_host, tried, trials = {move.host: move for move in moves}, set(), dict[str, Trial]()
    for wave in waves:
        for move in (by_host[host] for host in wave.hosts if host not in trials):
            is_new, is_first = _is_new(move.host, members), (move.release, wave.kind == "idle") not in tried
            tried.add((move.release, wave.kind == "idle"))
            member = members[move.host]
            settings = member.desired["rollout"]
            is_watched = is_new and "bake" not in settings.get("accept", ())
            # A first install has no bake.
            bakes = is_watched and is_first and bool(member.survey["current"] and settings.get("bake_seconds"))
            trial = Trial(qualifies=is_new and is_first, bakes=bakes, is_watched=is_watched)
            trials |= dict.fromkeys(move.group or [move.host], trial)
    return trials


def recalls(hosts: Mapping[str, Switched]) -> dict[str, str]:
    """The hosts that must give up the release that this run brought, each with the cause."""
    landed = {
        host: one["change"] for host, one in hosts.items() if one["outcome"].get("state") in ("updated", "failed")
    }
    causes: dict[str, str] = {}
    for culprit, one in hosts.items():
        outcome, change = one["outcome"], one["change"]
        if not outcome.get("is_disqualified"):
            continue
        for host, other in landed.items():
            # Another vendor's canary has passed checks of its own. But nothing tells what a late failure depends on.
            is_same = (other["vendor"], other["kind"]) == (change["vendor"], change["kind"])
            is_related = is_same or (culprit in landed and (host == culprit or _models(other) & _models(change)))
            if is_related and hosts[host]["outcome"]["switch"].get("is_watched"):
                cause = f"its release failed on {culprit}: {outcome['cause'].splitlines()[0]}"
                causes |= dict.fromkeys(other.get("group", {}).get("hosts", [host]), cause)
    return {host: cause for host, cause in causes.items() if host in landed}


def _is_new(host: str, members: Mapping[str, Member]) -> bool:
    """A rollback, a repair, and a change that starts nothing are not."""
    own = members[host].change
    group = [members[one].change for one in own.get("group", {}).get("hosts", [host])] if own else []
    return any(change["is_new"] and _starts(change) for change in group if change)


def _starts(change: Change) -> bool:
    # A worker has no endpoint.
    return any(name in change["endpoints"] or "span" in change for name in change["stops"])


def _models(change: Change) -> set[str]:
    return {model for endpoint in change["endpoints"].values() for model in endpoint["models"]}
