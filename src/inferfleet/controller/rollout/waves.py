"""The order in which hosts are switched."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from ...host.base.capacity import Shortfall, shortfalls
from ...host.base.endpoints import Endpoint, Replica
from ...host.base.errors import FleetError


@dataclass(frozen=True)
class Move:
    """What one host is to get."""

    host: str
    serving: bool
    release: tuple[str, ...]
    """The vendor, the release's kind and the host's circumstances. Each such set has its own canary."""
    takes: Collection[str]
    """The deployments that must stop, and may be taking traffic."""
    endpoints: Mapping[str, Endpoint]
    """What it serves afterwards."""
    minimums: Mapping[str, str]
    allow_downtime: bool
    group: Sequence[str] = ()
    """The hosts that must be in one wave with it, itself included."""


Step = Sequence[Move]
"""A single host, or a whole group with a head first. It counts as one in the size of a wave."""


WaveKind = Literal["idle", "canary", "wave"]


class WaveFields(TypedDict):
    kind: WaveKind
    hosts: list[str]


@dataclass(frozen=True)
class Wave:
    kind: WaveKind
    hosts: list[str]


def plan_waves(moves: Sequence[Move], replicas: Sequence[Replica]) -> list[Wave]:
    """Idle hosts together, then the canaries, then waves that double as far as the minimums allow."""
    waves, steps = [], _steps(moves)
    if idle := [move for step in steps if not any(move.serving for move in step) for move in step]:
        waves.append(Wave("idle", [move.host for move in idle]))
        replicas = _after(idle, replicas)
    # Hosts that cost no ready replica go first: they bring capacity back.
    waiting = [step for step in steps if any(move.serving for move in step)]
    waiting.sort(key=lambda step: any(_costs_a_replica(move, replicas) for move in step))
    untried = {step[0].release for step in waiting}
    # A driver change may reboot, which must never hit all serving hosts at once, whatever they serve.
    largest, size, canaries_each = max(1, len(waiting) // 2), 1, 1
    while waiting:
        kind: WaveKind = "canary"
        wave = _fill([step for step in waiting if step[0].release in untried], replicas, largest, canaries_each)
        canaries_each *= 2
        if not wave:
            kind, size = "wave", min(size * 2, largest)
            wave = _fill([step for step in waiting if step[0].release not in untried], replicas, size)
        if not wave:
            raise FleetError(_impasse(waiting[0], replicas))
        waves.append(Wave(kind, [move.host for move in wave]))
        untried -= {move.release for move in wave}
        waiting = [step for step in waiting if step[0].host not in waves[-1].hosts]
        replicas = _after(wave, replicas)
    return waves


def replicas_of(host: str, endpoints: Mapping[str, Endpoint]) -> list[Replica]:
    return [
        Replica(host=host, deployment=name, models=one["models"], port=one["port"]) for name, one in endpoints.items()
    ]


def _steps(moves: Sequence[Move]) -> list[Step]:
    together: dict[str, list[Move]] = {}
    for move in moves:
        together.setdefault(min(move.group, default=move.host), []).append(move)
    return [sorted(step, key=lambda move: not move.endpoints) for step in together.values()]


def _fill(steps: Sequence[Step], replicas: Sequence[Replica], size: int, canaries_each: int = 0) -> list[Move]:
    """With `canaries_each`, one host a release and so many a vendor: releases that differ may share a fault."""
    wave: list[Move] = []
    releases: list[tuple[str, ...]] = []
    for step in steps:
        if len(releases) == size:
            break
        release = step[0].release
        of_vendor = [other for other in releases if other[0] == release[0]]
        is_one_too_many = canaries_each and (release in of_vendor or len(of_vendor) >= canaries_each)
        if not is_one_too_many and not any(_short(move, replicas, wave) for move in step):
            wave += step
            releases.append(release)
    return wave


def _short(move: Move, replicas: Sequence[Replica], wave: Sequence[Move]) -> list[Shortfall]:
    away = {other.host: other.takes for other in wave}
    return shortfalls(
        replicas,
        move.host,
        move.takes,
        minimums=move.minimums,
        away=away,
        allow_downtime=move.allow_downtime,
        group=move.group,
    )


def _costs_a_replica(move: Move, replicas: Sequence[Replica]) -> bool:
    return any(one["ready"] and one["host"] == move.host and one["deployment"] in move.takes for one in replicas)


def _after(moves: Sequence[Move], replicas: Sequence[Replica]) -> list[Replica]:
    hosts = {move.host for move in moves}
    held = {(one["host"], one["deployment"]) for one in replicas if one.get("drained_by") == "operator"}
    arrived = [replica for move in moves for replica in replicas_of(move.host, move.endpoints)]
    for one in arrived:
        one["ready"] = (one["host"], one["deployment"]) not in held
    return [*(replica for replica in replicas if replica["host"] not in hosts), *arrived]


def _impasse(step: Step, replicas: Sequence[Replica]) -> str:
    move = max(step, key=lambda move: len(_short(move, replicas, [])))
    short = _short(move, replicas, [])
    fix = (
        "Repair those hosts, as by a run that includes them" if any(one.not_ready for one in short) else "Add a replica"
    )
    return (
        f"{move.host} cannot be taken out of service: {'; '.join(map(str, short))}. {fix}, "
        "or agree to the downtime with `-e rollout_allow_downtime=true` (or that variable in the inventory)."
    )
