"""Timing one command, with the state of SSH's control sockets known."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lab.system import PROJECT, LabError, say

FOLDER = PROJECT / "build/bench"


@dataclass(frozen=True)
class Command:
    name: str
    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Timed:
    seconds: float
    log: Path
    cpu_seconds: float
    """The controller's, without SSH's masters, which outlive the command."""
    other_cpu_seconds: float
    """The rest of the machine's: the hosts, and SSH's masters."""


@contextmanager
def new_sockets() -> Iterator[Path]:
    """An empty folder for control sockets. Their connections end with the block."""
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        try:
            yield Path(folder)
        finally:
            for socket in list(Path(folder).iterdir()):
                # It fails for one that has just expired.
                subprocess.run(["ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", "lab"], capture_output=True)


def timed(command: Command, sockets: Path) -> Timed:
    """Run a command that must succeed."""
    (FOLDER / "logs").mkdir(parents=True, exist_ok=True)
    descriptor, log = tempfile.mkstemp(".log", f"{time.strftime('%H%M%S')}-{command.name}-", FOLDER / "logs")
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    env |= {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_SSH_CONTROL_PATH_DIR": str(sockets), **command.env}
    with os.fdopen(descriptor, "w") as stream:
        started, used, busy = time.monotonic(), _cpu_of_children(), _cpu_of_machine()
        done = subprocess.run(
            command.argv, cwd=PROJECT, env=env, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream
        )
        seconds = time.monotonic() - started
    if done.returncode:
        raise LabError(f"{command.name} exited with status {done.returncode}; see {log}")
    say(f"{command.name}: {seconds:.2f} s")
    own = _cpu_of_children() - used
    return Timed(seconds, Path(log), own, _cpu_of_machine() - busy - own)


def _cpu_of_machine() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def _cpu_of_children() -> float:
    return os.times().children_user + os.times().children_system


def cold(command: Command) -> Timed:
    with new_sockets() as sockets:
        return timed(command, sockets)
