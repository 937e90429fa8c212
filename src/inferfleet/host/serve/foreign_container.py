"""The docker or podman container of a hand-started server: what it maps, and how it is stopped and put back."""

from __future__ import annotations

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Mapping, Sequence, TypedDict

from ..base import procfs
from ..base.errors import FleetError
from ..base.records import Json
from ..container import client
from ..container.client import Client
from ..container.entry_point import SHELL_ALONE
from . import hand_started

# The labels of containers that something else would start again.
MANAGERS = {"PODMAN_SYSTEMD_UNIT": "systemd", "io.kubernetes.pod.name": "Kubernetes", "com.docker.swarm.task": "Swarm"}


class StoppedContainer(TypedDict):
    program: str
    id: str
    name: str
    restart: str
    starts_server: bool
    """Otherwise someone typed the server's command into it."""


@dataclass(frozen=True)
class Container:
    runtime: Client
    facts: Json

    @property
    def name(self) -> str:
        return str(self.facts["Name"]).lstrip("/")

    @property
    def pid(self) -> int:
        return int(self.facts["State"]["Pid"])

    @property
    def obstacle(self) -> str | None:
        """To a takeover."""
        for label, manager in MANAGERS.items():
            if label in (self.facts["Config"].get("Labels") or {}):
                return f"{manager} would start it again"
        if unit := hand_started.unit_attached_to(self.runtime.program, self.name):
            return f"{unit} would start it again"
        return (
            "it was started with --rm, so it could not be put back" if self.facts["HostConfig"]["AutoRemove"] else None
        )

    def host_ports(self, port: int) -> list[int]:
        """Where clients reach its `port`. The kernel may forward a published port with no process listening on it."""
        if self.facts["HostConfig"]["NetworkMode"] == "host":
            return [port]
        return list(dict.fromkeys(int(binding["HostPort"]) for binding in self._bindings(port)))

    def host_address(self, port: int) -> str | None:
        """The only address at which clients reach its `port`. An unpublished one is for this host alone."""
        if self.facts["HostConfig"]["NetworkMode"] == "host":
            return None
        addresses = [binding.get("HostIp") or "::" for binding in self._bindings(port)] or ["127.0.0.1"]
        return None if {"::", "0.0.0.0"}.intersection(addresses) else addresses[0]

    def _bindings(self, port: int) -> list[Json]:
        return (self.facts["NetworkSettings"].get("Ports") or {}).get(f"{port}/tcp") or []

    def host_path(self, path: str) -> str | None:
        """None for a path that is in no mount."""
        inner = PurePosixPath(path)
        mounts = [one for one in self.facts["Mounts"] if PurePosixPath(one["Destination"]) in (inner, *inner.parents)]
        if not (nearest := max(mounts, key=lambda one: len(one["Destination"]), default=None)):
            return None
        return str(Path(nearest["Source"], inner.relative_to(nearest["Destination"])))

    def record(self, server: int) -> StoppedContainer:
        policy = self.facts["HostConfig"].get("RestartPolicy") or {}
        return {
            "program": self.runtime.program,
            "id": self.facts["Id"],
            "name": self.name,
            "restart": policy.get("Name") or "no",
            "starts_server": is_started_by(self.pid, server),
        }


def is_started_by(first: int, server: int) -> bool:
    """Whether a container's `first` process would start it again. What `exec` leaves behind has its own session."""
    above = [pid for pid in hand_started.family(first) if server in hand_started.family(pid)]
    is_typed = any(SHELL_ALONE.fullmatch(procfs.read(pid, "cmdline").replace("\0", " ").strip()) for pid in above)
    return bool(above) and not is_typed and os.getsid(server) == os.getsid(first)


def of(server: hand_started.Process) -> Container | None:
    """None also for a container of another runtime."""
    for runtime in map(Client, client.installed()) if server.in_container else ():
        # A daemon that is down has no container that we could stop.
        for name in runtime.attempt("ps", "--quiet").stdout.split():
            if (facts := runtime.inspect("container", name)) and server.pid in client.processes(facts):
                return Container(runtime, facts)
    return None


def stop(container: StoppedContainer, seconds: int) -> list[str]:
    """It is kept, for the way back and for whatever else was done in it."""
    runtime, name = Client(container["program"]), container["name"]
    runtime.ask("stop", "-t", str(seconds), container["id"], timeout=seconds + client.SECONDS)
    notes = [f"the container {name} is stopped and kept. Remove it with `{runtime.program} rm {name}`"]
    if container["restart"] == "always" and runtime.attempt("update", "--restart=no", container["id"]).status != 0:
        notes.append(f"the container {name} has --restart=always, so remove it before the next reboot")
    return notes


def start(container: StoppedContainer, argv: Sequence[str], env: Mapping[str, str], cwd: str, uid: int) -> Container:
    runtime = Client(container["program"])

    def facts() -> Json:
        if found := runtime.inspect("container", container["id"]):
            return found
        raise FleetError(f"the container {container['name']} is gone.")

    if container["restart"] == "always" and facts()["HostConfig"]["RestartPolicy"]["Name"] != "always":
        runtime.ask("update", "--restart=always", container["id"])
    runtime.ask("start", container["id"])
    if not container["starts_server"]:
        # A file, since the environment may hold a key.
        with tempfile.NamedTemporaryFile(prefix="inferfleet-") as file:
            file.write(os.fsencode("".join(f"{name}={value}\n" for name, value in env.items() if "\n" not in value)))
            file.flush()
            options = [f"--env-file={file.name}", f"--workdir={cwd}", f"--user={uid}"]
            runtime.ask("exec", "--detach", *options, container["id"], *argv)
    return Container(runtime, facts())
