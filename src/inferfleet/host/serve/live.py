"""Whether a deployment's processes run what the release says, and answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterator, TypedDict

from ..base import procfs, systemd
from ..base.errors import Finding, FleetError
from ..patch import api as patch
from . import firewall, paths, ports, probes, stamps
from .release import Release

CRASHES, CRASH_SECONDS = 3, 600
LEFT_ALONE = "left_alone"
"""The kind of a finding for which site.yml restarts no server: that might do harm, or would not help."""


class ServerSummary(TypedDict):
    running: bool
    answering: bool
    may_serve: bool
    sound: bool
    needs_restart: bool
    left_alone: list[str]
    waiting: bool
    libraries: dict[str, str]


@dataclass
class Server:
    """One deployment, as found."""

    running: bool = False
    answering: bool = False
    libraries: dict[str, str] = field(default_factory=dict)
    """Each of the bundles' libraries: "mapped" or "not mapped"."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    waiting: bool = False
    """A change of inferfleet's own to its unit takes effect at its next restart."""
    in_doubt: bool = False
    """It did not answer us, but may be answering its clients."""

    def summary(self) -> ServerSummary:
        left_alone = [str(finding) for finding in self.findings if finding.kind == LEFT_ALONE]
        return {
            "running": self.running,
            "answering": self.answering,
            "may_serve": self.answering or self.in_doubt,
            "sound": not self.findings,
            "needs_restart": len(self.findings) > len(left_alone),
            "left_alone": left_alone,
            "waiting": self.waiting,
            "libraries": self.libraries,
        }


def examine(release: Release, name: str, *, with_probes: bool = True) -> Server:
    unit = systemd.show(paths.unit_name(name))
    server = Server(running=unit.running)

    def found(cause: str, kind: str = "server") -> None:
        server.findings.append(Finding(kind, unit.name, release.redact(cause)))

    if not unit.running:
        found(f"is not running: {unit.state}")
        return server
    deployment, client = release.deployments[name], release.client(name)
    try:
        probes.check_liveness(client, deployment["liveness"])
        server.answering = True
        for cause in _failed_probes(release, name) if with_probes and not release.is_worker else ():
            found(f"{cause}. If nothing else explains it, drain the host and restart the unit", LEFT_ALONE)
    except (probes.Busy, probes.Undecided) as error:
        if isinstance(error, probes.Busy) or server.answering:
            server.answering = True
            server.warnings.append(release.redact(f"{unit.name} was not sent all of its probes: {error}"))
        elif any(map(procfs.is_stopped, release.processes(name))):
            found("gives no completion: one of its processes was stopped by a signal")
        else:
            server.in_doubt = True
            advice = f"Run again when it is idle. If it is frozen, run `systemctl restart {unit.name}`"
            found(f"gives no completion{_through(release)}: {error}. {advice}", LEFT_ALONE)
    except FleetError as error:
        server.in_doubt = client.may_be_healthy()
        found(f"gives no completion{_through(release)}: {error}")
    if unit.restarts:
        crashed = f"has ended by itself {unit.restarts} time(s), and last came back {unit.seconds_up:.0f} s ago"
        advice = f"See `journalctl -u {unit.name}`, and clear the count with `systemctl reset-failed {unit.name}`"
        if unit.restarts >= CRASHES and unit.seconds_up < CRASH_SECONDS:
            found(f"{crashed}. {advice}", LEFT_ALONE)
        else:
            server.warnings.append(f"{unit.name} {crashed}. {advice}.")
    for part in stamps.outdated_parts(release, name, unit):
        found(f"was started before the last change of its {part}")
    server.waiting = stamps.is_waiting(release, name)

    try:
        for cause in release.runtime.server_findings(release.engine, unit.name):
            found(cause)
        libraries = patch.served_libraries(release.patch_state)
    except (FleetError, OSError) as error:
        found(f"cannot be compared with its release: {error}", LEFT_ALONE)
        return server

    # After the request, which may be what imports a library.
    pids = release.processes(name)
    mapped = procfs.mapped_files(pids)
    for library in procfs.deleted_libraries(mapped):
        found(f"still runs {library}, which was replaced or removed")
    for path, required in libraries:
        server.libraries[str(path)] = "mapped" if str(path) in mapped else "not mapped"
        if required and str(path) not in mapped:
            found(f"has not loaded the required library {path}. The code that imports it may be hiding an ImportError")
    port = deployment["port"]
    for pid in procfs.foreign_listeners(port, pids):
        found(f"is not what answers on port {port}: {procfs.describe(pid)} listens there")
    if wrong := ports.wrong_address(deployment["host"], port, pids):
        found(wrong, LEFT_ALONE)
    if opened := firewall.open_ports(deployment, pids):
        found(
            f"lets any host into its group's ports {', '.join(map(str, opened))}: its nftables rules are not in force"
        )
    return server


def _failed_probes(release: Release, name: str) -> Iterator[str]:
    for number, probe in enumerate(release.deployments[name]["probes"], 1):
        # Batched with clients' requests, even a greedy answer can differ once.
        for is_last in (False, True):
            try:
                probes.check_liveness(release.client(name), probe)
                break
            except probes.WrongAnswer as error:
                if is_last:
                    yield f"fails probe {number}: {error}"


def _through(release: Release) -> str:
    return f" through its head {release.span['hosts'][0]}" if release.is_worker else ""
