"""Hosts that switch as one, because a deployment spans them now or will after the switch."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TypedDict

from ...host.serve.shapes import Spanning, SpanSummary
from ...host.status.survey import Survey
from ..release.desired import Desired
from . import changes
from .changes import Change
from .member import Member
from .transitions import HostRollout

SHOWN_DIFFERENCES = 5


class Settled(TypedDict):
    outcome: HostRollout
    change: Change | None


class Mark(TypedDict):
    """How far a member has come."""

    point: str
    span: SpanSummary


def left_out(survey: Survey, desired: Desired, absent: Collection[str]) -> Iterator[str]:
    """Why a host cannot change in a run that lacks the `absent` hosts of the inventory."""
    needed = _hosts(survey["installed"])
    if "identity" in desired:
        # A former worker may be dead, which is why it is being replaced. A former head has clients to drain.
        needed = [*needed[:1], *_hosts(desired["fleet"])]
    if missing := [host for host in dict.fromkeys(needed) if host in absent]:
        yield (
            f"this host shares a deployment with {', '.join(missing)}, and they switch only together. "
            "Name them all in `-l`, or none. Take a host that is gone for good out of the inventory."
        )


def settle(members: Mapping[str, Member]) -> dict[str, Settled]:
    """For each host of a group: its `outcome`, and its `change` as part of the group's, or None."""
    links = {host: _links(member) for host, member in members.items()}
    settled: dict[str, Settled] = {}
    for host, member in members.items():
        if member.change and links[host] and host not in settled:
            settled |= _settle({name: members[name] for name in _connected(host, links)})
    return settled


def fault(host: str, marks: Mapping[str, Mark | None]) -> str:
    """Why `host` cannot go on with its group. A member that is lost has no mark."""
    own = marks[host]
    if lost := [name for name, mark in marks.items() if mark is None]:
        return f"its group cannot go on without {', '.join(lost)}, which became unreachable."
    if behind := [name for name, mark in marks.items() if mark and own and mark["point"] != own["point"]]:
        return f"its group failed on {', '.join(behind)}."
    return _unlike({name: mark["span"] for name, mark in marks.items() if mark and mark["span"]})


def _hosts(release: Spanning | None) -> list[str]:
    return list(release.get("span", {}).get("hosts", ())) if release else []


def _links(member: Member) -> set[str]:
    wanted = _hosts(member.desired["fleet"]) if "identity" in member.desired else []
    return {*wanted, *_hosts(member.change), *_hosts(member.survey["installed"]), *_hosts(member.survey["current"])}


def _connected(host: str, links: Mapping[str, set[str]]) -> list[str]:
    """Both ends must know of a link: a worker that was replaced while it was down still names its old group."""
    found = [host]
    for one in found:
        found += [other for other in sorted(links[one]) if other not in found and one in links.get(other, ())]
    return found


def _settle(group: Mapping[str, Member]) -> dict[str, Settled]:
    own = {host: change for host, member in group.items() if (change := member.change or _standing_by(member))}
    if cause := _obstacle(group, own):
        refused: Settled = {"outcome": {"state": "refused", "cause": cause}, "change": None}
        return {host: refused for host, member in group.items() if member.change}
    if len(group) == 1:
        return {}
    # No rank of vLLM outlives the restart of another.
    restarts = any(change["stops"] for change in own.values())
    is_other_release = any(
        change.get("span", {}).get("release") != group[host].survey["current"].get("id") for host, change in own.items()
    )
    settled: dict[str, Settled] = {}
    for host, change in own.items():
        names = {*change["stops"], *group[host].survey["servers"]} if restarts else ()
        together: Change = {
            **change,
            "stops": sorted(names),
            "group": {"hosts": list(group), "is_other_release": is_other_release},
            "reasons": [*change["reasons"], f"switches with {', '.join(sorted(set(group) - {host}))}"],
        }
        settled[host] = {"outcome": {"state": "staged"}, "change": together}
    return settled


def _standing_by(member: Member) -> Change | None:
    """A rollout may have changed only some members. Undoing it restarts the others as they are."""
    return changes.to_previous(member.survey, member.standby) if member.standby else None


def _obstacle(group: Mapping[str, Member], own: Mapping[str, Change]) -> str:
    needed = {*group, *(host for change in own.values() for host in _hosts(change))}
    if missing := sorted(needed - set(own)):
        return f"its group cannot switch without {', '.join(missing)}, which failed, is absent or has no way back."
    if any(change["takes_over"] for change in own.values()):
        return "a group cannot take over from a hand-started server, since it could not bring that back. Stop it first."
    for hosts in sorted({tuple(_hosts(change)) for change in own.values()}):
        if strays := [host for host in hosts if tuple(_hosts(own[host])) != hosts]:
            return f"its group cannot switch, because the release for {', '.join(strays)} is not part of it."
        if cause := _unlike({host: own[host]["span"] for host in hosts}):
            return cause
    return ""


def _unlike(spans: Mapping[str, SpanSummary]) -> str:
    """A member whose driver is pending has no `likeness` yet. It is compared again before its proof."""
    known = [(host, span["likeness"]) for host, span in spans.items() if "likeness" in span]
    for host, theirs in known[1:]:
        first, ours = known[0]
        differing = sorted(key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key))
        if differing:
            shown = [_difference(key, ours.get(key), theirs.get(key)) for key in differing[:SHOWN_DIFFERENCES]]
            more = f" and {len(differing) - len(shown)} more" if len(differing) > len(shown) else ""
            return f"the members of a group must be alike, but {first} and {host} differ in {', '.join(shown)}{more}."
    return ""


def _difference(key: str, ours: str | None, theirs: str | None) -> str:
    is_hash = (ours or theirs or "").startswith("sha256:")
    return key if is_hash else f"{key} ({ours or 'none'} against {theirs or 'none'})"
