"""vLLM servers that inferfleet did not start."""

from __future__ import annotations

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..base import layout, procfs
from ..base.vllm_flags import parse_arguments

API_SERVER = "vllm.entrypoints.openai.api_server"
OUR_UNIT = re.compile(r"/inferfleet-[^/\n]+\.service(/|$)", re.MULTILINE)
# The first process of our containers has the server's command among its arguments.
OUR_CONTAINER = [str(layout.TOOL), "supervise"]
SOME_UNIT = re.compile(r"/system\.slice/(?:.*/)?([^/\n]+\.service)$", re.MULTILINE)
# Services in which a command typed by hand, or a job, can be left running.
LAUNCHERS = {f"{name}.service" for name in ("ssh", "sshd", "cron", "crond", "atd", "rc-local")}


@dataclass(frozen=True)
class Process:
    pid: int
    argv: list[str]
    env: dict[str, str]
    cwd: str
    uid: int
    in_container: bool
    unit: str | None
    """The system service that it runs in, if any."""

    @property
    def arguments(self) -> list[str]:
        """What follows the entry point."""
        return self.argv[_entry_point_end(self.argv) :]

    @property
    def port(self) -> int:
        return int(parse_arguments(self.arguments)[1].get("port", ["8000"])[-1])


def find() -> list[Process]:
    """The main process of each server."""
    found = {pid: process for pid in procfs.all_pids() if (process := _read(pid))}
    mains = (process for pid, process in found.items() if parent_of(pid) not in found)
    return [process for process in mains if process.argv[3:5] != OUR_CONTAINER]


def unit_attached_to(program: str, container: str) -> str | None:
    """The service whose `docker run` or `docker start` waits on that container."""
    for pid in procfs.all_pids():
        command, *words = procfs.read(pid, "cmdline").split("\0")
        if PurePosixPath(command).name == program and {"run", "start"}.intersection(words[:2]):
            unit = SOME_UNIT.search(procfs.read(pid, "cgroup"))
            if unit and unit[1] not in LAUNCHERS and {container, f"--name={container}"}.intersection(words):
                return unit[1]
    return None


def parent_of(pid: int) -> int:
    return _status_number(pid, "PPid")


def family(pid: int) -> list[int]:
    parents = {other: parent_of(other) for other in procfs.all_pids()}
    members = [pid]
    for member in members:
        members += [child for child, parent in parents.items() if parent == member]
    return members


def is_alive(pid: int) -> bool:
    """False for a zombie too."""
    return bool(procfs.read(pid, "cmdline"))


def _status_number(pid: int, key: str) -> int:
    match = re.search(rf"^{key}:\s+(\d+)", procfs.read(pid, "status"), re.MULTILINE)
    return int(match[1]) if match else -1


def _entry_point_end(argv: list[str]) -> int:
    """Where the server's own arguments begin, or 0 if this is no vLLM server."""
    # A shell, sudo or an editor may have the same words among its arguments.
    if not PurePosixPath(argv[0]).name.startswith(("python", "vllm")):
        return 0
    for index, word in enumerate(argv):
        if word == API_SERVER or word.endswith(API_SERVER.replace(".", "/") + ".py"):
            return index + 1
        if PurePosixPath(word).name in ("vllm", "vllm.entrypoints.cli.main") and argv[index + 1 :][:1] == ["serve"]:
            return index + 2
    return 0


def _read(pid: int) -> Process | None:
    argv = procfs.read(pid, "cmdline").rstrip("\0").split("\0")
    if not _entry_point_end(argv):
        return None
    cgroup = procfs.read(pid, "cgroup")
    if OUR_UNIT.search(cgroup):
        return None
    folder = procfs.PROC / str(pid)
    env = dict(entry.split("=", 1) for entry in procfs.read(pid, "environ").split("\0") if "=" in entry)
    unit = SOME_UNIT.search(cgroup)
    with contextlib.suppress(*procfs.GONE):
        shares_pids = os.readlink(folder / "ns/pid") == os.readlink("/proc/self/ns/pid")
        in_container = not (shares_pids and os.path.samefile(folder / "root", "/"))
        cwd = os.readlink(folder / "cwd")
        return Process(pid, argv, env, cwd, _status_number(pid, "Uid"), in_container, unit[1] if unit else None)
    return None
