"""Child processes with a time limit, optionally as another user."""

from __future__ import annotations

import contextlib
import os
import pwd
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Callable, Mapping, Sequence

from .errors import FleetError

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
KILL_WAIT_SECONDS = 5


@dataclass(frozen=True)
class Outcome:
    status: int | None
    """The exit status, or None if the time limit ended the process."""
    stdout: str
    stderr: str

    @property
    def problem(self) -> str:
        """How the process ended and the end of what it printed, for an error message."""
        ending = "timed out" if self.status is None else f"exited with status {self.status}"
        return f"{ending}\n{self.stdout[-4000:]}{self.stderr[-4000:]}".strip()


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    user: str | None = None,
    cwd: str = "/",
    stdin: bytes = b"",
) -> Outcome:
    """Run `argv` with `env` as its whole environment, and end its process group when the time is up."""
    # Files, not pipes: a process stuck in a driver ignores SIGKILL and would hold a pipe open for ever.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = _start(argv, env, user, cwd, stdout, stderr, subprocess.PIPE if stdin else subprocess.DEVNULL)
        if child.stdin:
            # Its status tells why it did not read.
            with contextlib.suppress(BrokenPipeError), child.stdin:
                child.stdin.write(stdin)
        status = _wait(child, timeout)
        stdout.seek(0)
        stderr.seek(0)
        return Outcome(status, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))


def output_of(argv: Sequence[str], *, timeout: float = 60) -> str:
    """The standard output of a system command that must succeed."""
    outcome = run(argv, timeout=timeout)
    if outcome.status != 0:
        raise FleetError(f"`{' '.join(argv)}` {outcome.problem}")
    return outcome.stdout


def spawn(argv: Sequence[str], *, env: Mapping[str, str], user: str, cwd: str, log: Path) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one."""
    with log.open("ab") as stream:
        return _start(argv, env, user, cwd, stream, stream)


def _start(
    argv: Sequence[str],
    env: Mapping[str, str] | None,
    user: str | None,
    cwd: str,
    stdout: IO[bytes],
    stderr: IO[bytes],
    stdin: int = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            argv,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env={"PATH": SYSTEM_PATH, "LC_ALL": "C.UTF-8"} if env is None else env,
            cwd=cwd,
            start_new_session=True,
            preexec_fn=_become(user) if user else None,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise FleetError(f"cannot run {argv[0]}{f' as {user}' if user else ''}: {error}") from error


def _wait(child: subprocess.Popen[bytes], timeout: float) -> int | None:
    began = time.monotonic()
    try:
        # Popen.wait doubles its pauses, and so holds a short command up by a third of its time.
        while child.poll() is None and (waited := time.monotonic() - began) < timeout:
            time.sleep(min(0.001 + waited / 20, 0.05))
        return child.returncode
    finally:
        if child.returncode is None:
            os.killpg(child.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(KILL_WAIT_SECONDS)


def _become(user: str) -> Callable[[], None] | None:
    try:
        account = pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)
        uid, gid, groups = account.pw_uid, account.pw_gid, os.getgrouplist(account.pw_name, account.pw_gid)
    except KeyError:
        if not user.isdigit():
            raise FleetError(f"there is no user {user} on this host") from None
        # Unpacked archives leave files whose owner has no account.
        uid, gid, groups = int(user), 65534, []
    if uid == os.geteuid():
        return None

    def drop_privileges() -> None:
        os.setgroups(groups)
        os.setgid(gid)
        os.setuid(uid)

    return drop_privileges
