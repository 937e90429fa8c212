"""Replacing a hand-started server with our unit, and bringing it back if that fails."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from ..base import procfs
from ..base.errors import FleetError
from ..base.files import make_directory
from ..base.process import spawn
from . import foreign_container, hand_started, ports
from .foreign_container import Container
from .hand_started import LAUNCHERS
from .release import Release
from .state import HostState, ReplacedServer

LOGS = Path("/var/log/inferfleet")
STOP_SECONDS = 60
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class ForeignServer:
    process: hand_started.Process
    port: int
    start_timeout: int
    container: Container | None = None


def servers_in_the_way(release: Release, state: HostState, *, consent: bool) -> list[ForeignServer]:
    """The hand-started servers on `release`'s ports. Anything else that listens there is an error."""
    installed = state.installed_release()
    names = {*release.deployments, *(installed.deployments if installed else state.unrecorded())}
    own = [pid for name in names for pid in (installed or release).processes(name)]
    others = [(server, foreign_container.of(server)) for server in hand_started.find()]
    found = []
    for name, deployment in release.deployments.items():
        port = deployment["port"]
        listeners = procfs.foreign_listeners(port, own)
        taken = f"serve_deployments.{name}.port {port} is taken by"
        servers = [
            ForeignServer(server, port, deployment["start_timeout"], container)
            for server, container in others
            if (container and port in container.host_ports(server.port))
            or set(listeners) & set(hand_started.family(server.pid))
        ]
        if listeners and not servers:
            raise FleetError(f"{taken} {procfs.describe(listeners[0])}. Stop it, or choose another port.")
        for server in servers:
            _require_replaceable(server, f"{taken} a vLLM server, process {server.process.pid},", consent)
        found += servers
    stopped = {server.container.name for server in found if server.container}
    for other, container in others:
        if container and container.name in stopped and other not in [server.process for server in found]:
            raise FleetError(
                f"The takeover would stop the container {container.name}, which also serves on port {other.port}. "
                "Add a deployment for that server."
            )
    return found


def _require_replaceable(found: ForeignServer, taken: str, consent: bool) -> None:
    server, container = found.process, found.container
    if container:
        if container.obstacle:
            raise FleetError(f"{taken} in the container {container.name}, and {container.obstacle}. Stop it yourself.")
    elif server.in_container:
        raise FleetError(f"{taken} in a container, which inferfleet leaves alone. Stop it, or choose another port.")
    elif server.unit and server.unit not in LAUNCHERS:
        raise FleetError(f"{taken} of {server.unit}. Run `systemctl disable --now {server.unit}` first.")
    if not consent:
        raise FleetError(f"{taken} that was started by hand. Set serve_takeover: true to replace it.")


def stop(servers: Sequence[ForeignServer], state: HostState) -> list[str]:
    """Returns notes for the operator."""
    # All first, since two servers may share a container.
    records, notes = [_record(server) for server in servers], []
    for server, record in zip(servers, records):
        process = server.process
        state.replaced_servers.append(record)
        state.save()
        if "container" in record:
            notes += foreign_container.stop(record["container"], STOP_SECONDS)
            continue
        family = hand_started.family(process.pid)
        # Workers that outlive the main process would keep the cards' memory.
        for pids, number in (([process.pid], signal.SIGTERM), (family, signal.SIGKILL)):
            for pid in filter(hand_started.is_alive, pids):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
            deadline = time.monotonic() + STOP_SECONDS
            while any(map(hand_started.is_alive, pids)) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
    return notes


def _record(server: ForeignServer) -> ReplacedServer:
    process = server.process
    record = ReplacedServer(
        argv=process.argv,
        env=process.env,
        cwd=process.cwd,
        uid=process.uid,
        port=server.port,
        start_timeout=server.start_timeout,
    )
    if server.container:
        record.update({"container": server.container.record(process.pid), "inner_port": process.port})
    return record


def bring_back(state: HostState) -> list[str]:
    """Run each stopped server's command again, as its user, and wait until it listens."""
    notes = []
    while state.replaced_servers:
        server = state.replaced_servers[0]
        run_again, log = _run_again, str(LOGS / f"hand-started-{server['port']}.log")
        if container := server.get("container"):
            run_again, log = _start_again, f"`{container['program']} logs {container['name']}`"
        pid = run_again(server, log, reuses=True)
        # Its version is not known. One that cannot reuse the port fails before it loads anything.
        if pid is None and ports.is_blocked(server["port"], reuses=False):
            pid = run_again(server, log, reuses=False)
        if pid is None:
            raise FleetError(f"the hand-started server on port {server['port']} did not come back. See {log}.")
        del state.replaced_servers[0]
        state.save()
        notes.append(f"the hand-started server on port {server['port']} runs again as process {pid}; see {log}")
    return notes


def _start_again(server: ReplacedServer, log: str, *, reuses: bool) -> int | None:
    # With nothing to tell that a typed command has failed, it gets the wait that the oldest engine needs.
    ports.wait_until_free(server["port"], reuses=reuses and server["container"]["starts_server"])
    pid = foreign_container.start(server["container"], server["argv"], server["env"], server["cwd"], server["uid"]).pid
    return pid if _listens(server, log, lambda: hand_started.is_alive(pid), pid) else None


def _run_again(server: ReplacedServer, log: str, *, reuses: bool) -> int | None:
    make_directory(LOGS, 0o700)
    ports.wait_until_free(server["port"], reuses=reuses)
    child = spawn(server["argv"], env=server["env"], user=str(server["uid"]), cwd=server["cwd"], log=Path(log))
    return child.pid if _listens(server, log, lambda: child.poll() is None) else None


def _listens(server: ReplacedServer, log: str, is_alive: Callable[[], bool], beside: int | None = None) -> bool:
    deadline = time.monotonic() + server["start_timeout"]
    while not procfs.sockets(server.get("inner_port", server["port"]), procfs.LISTENING, beside):
        if not is_alive():
            return False
        if time.monotonic() > deadline:
            raise FleetError(f"the hand-started server on port {server['port']} is not up in time. See {log}.")
        time.sleep(POLL_SECONDS)
    return True
