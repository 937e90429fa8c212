"""Between runs: restarting a server whose process lives but whose engine is dead or frozen.

systemd itself restarts one that exits, and a unit that an operator stopped stays stopped.
"""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypedDict

from ..base import layout, procfs, systemd
from ..base.errors import FleetError
from ..base.records import RecordKind
from . import firewall, paths, probes
from .release import Release
from .state import HostState

FOLDER = layout.STATE / "watchdog"


class History(TypedDict):
    """Of one start of a server."""

    invocation: str
    alive_at: float
    loaded: bool
    tokens: float | None


HISTORY = RecordKind("watchdog's history", History, defaults={"loaded": False, "tokens": None}, disposable=True)


@dataclass(frozen=True)
class HealthSample:
    """What one round saw of a server."""

    running: bool
    answered: bool = False
    loading: bool = False
    probe_seconds: float = 0
    probed_at: float | None = None
    action: str | None = None


def patrol() -> dict[str, HealthSample]:
    """Probe each server once."""
    state = HostState.load()
    release = state.installed_release()
    if release is None or state.is_being_switched:
        return {}
    with ThreadPoolExecutor() as pool:
        return dict(zip(release.deployments, pool.map(lambda name: _watch(release, name), release.deployments)))


def observe(seen: History | None, invocation: str, now: float, *, answers: bool, tokens: float | None) -> History:
    """Update what is known of a server: when it last showed life, and whether it has finished loading."""
    if seen is None or seen["invocation"] != invocation:
        seen = {"invocation": invocation, "alive_at": now, "loaded": False, "tokens": None}
    progressed = None not in (tokens, seen["tokens"]) and tokens != seen["tokens"]
    if answers or progressed:
        seen = {**seen, "alive_at": now, "loaded": True}
    return {**seen, "tokens": seen["tokens"] if tokens is None else tokens}


def _watch_member(release: Release, name: str, *, answers: bool) -> str | None:
    unit = paths.unit_name(name)
    pids = release.processes(name)
    # vLLM's worker outlives its head, and never joins the next one.
    is_orphan = release.is_worker and not answers and procfs.was_hung_up_on(pids, release.span["port"])
    if is_orphan and not HostState.load().is_being_switched:
        systemd.systemctl("try-restart", "--no-block", unit)
        return f"restarting {unit}: its head has ended"
    # Reloading a host's own firewall may flush every table.
    if firewall.open_ports(release.deployments[name], pids):
        firewall.load(name)
        return f"loaded the rules of {unit} again: its ports were open"
    return None


def _watch(release: Release, name: str) -> HealthSample:
    unit = systemd.show(paths.unit_name(name))
    if not unit.running:
        return HealthSample(running=False)
    deployment, client = release.deployments[name], release.client(name)
    began = time.monotonic()
    try:
        probes.run_probe(client, deployment["liveness"])
        problem = None
    except FleetError as error:
        problem = release.redact(str(error))
    tokens = client.tokens_done()
    path, now = FOLDER / f"{name}.json", time.monotonic()
    seen = observe(HISTORY.load(path), unit.invocation, now, answers=problem is None, tokens=tokens)
    HISTORY.save(path, seen)
    sample = HealthSample(True, problem is None, not seen["loaded"], now - began, time.time())
    if release.span and (action := _watch_member(release, name, answers=problem is None)):
        return replace(sample, action=action)
    silent = now - seen["alive_at"]
    if silent <= (release.watchdog_seconds if seen["loaded"] else deployment["start_timeout"]):
        return sample
    # Without counters, a full queue looks the same as a frozen engine.
    if tokens is None and client.healthy() and not any(map(procfs.is_stopped, release.processes(name))):
        return replace(sample, action=f"{unit.name} is frozen or busy, and has no counters to tell by ({problem})")
    # A switch may have begun while we waited for the answer.
    if HostState.load().is_being_switched:
        return sample
    systemd.systemctl("try-restart", "--no-block", unit.name)
    return replace(sample, action=f"restarting {unit.name}: no answer and no progress for {silent:.0f} s ({problem})")
