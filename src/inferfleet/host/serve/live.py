"""Whether a deployment's processes run what the release says, and answer."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..base import layout, systemd
from ..base.errors import Finding, FleetError
from ..base.records import Json
from ..patch import api as patch
from . import firewall, paths, probes, processes, stamps
from .release import Release


@dataclass
class Server:
    """One deployment, as found."""

    running: bool = False
    answering: bool = False
    libraries: dict[str, str] = field(default_factory=dict)
    """Each of the bundles' libraries: "mapped" or "not mapped"."""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def summary(self) -> Json:
        sound = not self.findings
        return {"running": self.running, "answering": self.answering, "sound": sound, "libraries": self.libraries}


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

    # After the request, which may be what imports a library.
    pids = processes.pids_of_unit(unit.name)
    mapped = processes.mapped_files(pids)
    for library in processes.deleted_libraries(mapped):
        found(f"still runs {library}, which was replaced or removed")
    for path, required in patch.served_libraries(layout.PATCH_STATE):
        server.libraries[str(path)] = "mapped" if str(path) in mapped else "not mapped"
        if required and str(path) not in mapped:
            found(f"has not loaded the required library {path}. The code that imports it may be hiding an ImportError")
    port = release.deployments[name]["port"]
    for pid in processes.foreign_listeners(port, pids):
        found(f"is not what answers on port {port}: {processes.describe(pid)} listens there")
    if ports := firewall.open_ports(release.deployments[name], pids):
        found(f"lets any host into its group's ports {', '.join(map(str, ports))}: its nftables rules are not in force")
    return server
