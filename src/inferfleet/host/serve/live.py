"""Whether a deployment's processes run what the release says, and answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict

from ..base import layout, procfs, systemd
from ..base.errors import Finding, FleetError
from ..patch import api as patch
from . import firewall, paths, probes, stamps
from .release import Release


class ServerSummary(TypedDict):
    running: bool
    answering: bool
    sound: bool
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

    def summary(self) -> ServerSummary:
        return {
            "running": self.running,
            "answering": self.answering,
            "sound": not self.findings,
            "waiting": self.waiting,
            "libraries": self.libraries,
        }


def examine(release: Release, name: str) -> Server:
    unit = systemd.show(paths.unit_name(name))
    server = Server(running=unit.running)

    def found(cause: str) -> None:
        server.findings.append(Finding("server", unit.name, release.redact(cause)))

    if not unit.running:
        found(f"is not running: {unit.state}")
        return server
    try:
        probes.check_liveness(release.client(name), release.deployments[name]["liveness"])
        server.answering = True
    except probes.Busy as busy:
        server.answering = True
        server.warnings.append(f"{unit.name}: {busy}")
    except FleetError as error:
        # Then a restart needs a lease, or consent to downtime, like that of any server with clients.
        server.answering = isinstance(error, probes.Undecided)
        through = f" through its head {release.span['hosts'][0]}" if release.is_worker else ""
        found(f"gives no completion{through}: {error}")
    for part in stamps.outdated_parts(release, name, unit):
        found(f"was started before the last change of its {part}")
    server.waiting = stamps.is_waiting(release, name)

    # After the request, which may be what imports a library.
    pids = release.processes(name)
    mapped = procfs.mapped_files(pids)
    for library in procfs.deleted_libraries(mapped):
        found(f"still runs {library}, which was replaced or removed")
    for path, required in patch.served_libraries(layout.PATCH_STATE):
        server.libraries[str(path)] = "mapped" if str(path) in mapped else "not mapped"
        if required and str(path) not in mapped:
            found(f"has not loaded the required library {path}. The code that imports it may be hiding an ImportError")
    port = release.deployments[name]["port"]
    for pid in procfs.foreign_listeners(port, pids):
        found(f"is not what answers on port {port}: {procfs.describe(pid)} listens there")
    if ports := firewall.open_ports(release.deployments[name], pids):
        found(f"lets any host into its group's ports {', '.join(map(str, ports))}: its nftables rules are not in force")
    return server
