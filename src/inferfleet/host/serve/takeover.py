"""Replacing a hand-started server with our unit, and bringing it back if that fails."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from ..base import procfs
from ..base.errors import FleetError
from ..base.files import make_directory
from ..base.process import spawn
from . import hand_started, ports
from .release import Release
from .state import HostState, ReplacedServer

LOGS = Path("/var/log/inferfleet")
# Services in which a command typed by hand, or a job, can be left running.
LAUNCHERS = {f"{name}.service" for name in ("ssh", "sshd", "cron", "crond", "atd", "rc-local")}
STOP_SECONDS = 60
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class ForeignServer:
    process: hand_started.Process
    port: int
    start_timeout: int


def servers_in_the_way(release: Release, state: HostState, *, consent: bool) -> list[ForeignServer]:
    """The hand-started servers on `release`'s ports. Anything else that listens there is an error."""
    installed = state.installed_release()
    names = {*release.deployments, *(installed.deployments if installed else state.unrecorded())}
    own = [pid for name in names for pid in (installed or release).processes(name)]
    found = []
    for name, deployment in release.deployments.items():
        port = deployment["port"]
        if not (listeners := procfs.foreign_listeners(port, own)):
            continue
        taken = f"serve_deployments.{name}.port {port} is taken by"
        servers = [server for server in hand_started.find() if set(listeners) & set(_family(server.pid))]
        if not servers:
            raise FleetError(f"{taken} {procfs.describe(listeners[0])}. Stop it, or choose another port.")
        for server in servers:
            _require_replaceable(server, f"{taken} a vLLM server, process {server.pid},", consent)
            found.append(ForeignServer(server, port, deployment["start_timeout"]))
    return found


def _require_replaceable(server: hand_started.Process, taken: str, consent: bool) -> None:
    if server.in_container:
        raise FleetError(f"{taken} in a container, which inferfleet leaves alone. Stop it, or choose another port.")
    if server.unit and server.unit not in LAUNCHERS:
        raise FleetError(f"{taken} of {server.unit}. Run `systemctl disable --now {server.unit}` first.")
    if not consent:
        raise FleetError(f"{taken} that was started by hand. Set serve_takeover: true to replace it.")


def stop(servers: Sequence[ForeignServer], state: HostState) -> None:
    for server in servers:
        process = server.process
        state.replaced_servers.append(
            {
                "argv": process.argv,
                "env": process.env,
                "cwd": process.cwd,
                "uid": process.uid,
                "port": server.port,
                "start_timeout": server.start_timeout,
            }
        )
        state.save()
        family = _family(process.pid)
        # Workers that outlive the main process would keep the cards' memory.
        for pids, number in (([process.pid], signal.SIGTERM), (family, signal.SIGKILL)):
            for pid in filter(hand_started.is_alive, pids):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
            deadline = time.monotonic() + STOP_SECONDS
            while any(map(hand_started.is_alive, pids)) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)


def bring_back(state: HostState) -> list[str]:
    """Run each stopped server's command again, as its user, and wait until it listens."""
    notes = []
    while state.replaced_servers:
        server = state.replaced_servers[0]
        make_directory(LOGS, 0o700)
        log = LOGS / f"hand-started-{server['port']}.log"
        pid = _run_again(server, log, reuses=True)
        # Its version is not known. One that cannot reuse the port fails before it loads anything.
        if pid is None and ports.is_blocked(server["port"], reuses=False):
            pid = _run_again(server, log, reuses=False)
        if pid is None:
            raise FleetError(f"the hand-started server on port {server['port']} did not come back. See {log}.")
        del state.replaced_servers[0]
        state.save()
        notes.append(f"the hand-started server on port {server['port']} runs again as process {pid}; see {log}")
    return notes


def _run_again(server: ReplacedServer, log: Path, *, reuses: bool) -> int | None:
    ports.wait_until_free(server["port"], reuses=reuses)
    child = spawn(server["argv"], env=server["env"], user=str(server["uid"]), cwd=server["cwd"], log=log)
    deadline = time.monotonic() + server["start_timeout"]
    while not procfs.sockets(server["port"], procfs.LISTENING):
        if child.poll() is not None:
            return None
        if time.monotonic() > deadline:
            raise FleetError(f"the hand-started server on port {server['port']} is not up in time. See {log}.")
        time.sleep(POLL_SECONDS)
    return child.pid


def _family(pid: int) -> list[int]:
    parents = {other: hand_started.parent_of(other) for other in procfs.all_pids()}
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family
