"""The system calls behind a private view, which Python 3.8 does not wrap."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import pickle
import select
import signal
import socket
import struct
import time
import traceback
from pathlib import Path
from typing import Callable, Iterator, TypeVar, cast

from ..base import procfs
from ..base.errors import FleetError
from ..base.process import KILL_WAIT_SECONDS

T = TypeVar("T")

READ_ONLY, REMOUNT, BIND, RECURSIVE, UNBINDABLE, PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 17, 1 << 18
KEPT_ON_REMOUNT = {"nosuid": 2, "nodev": 4, "noexec": 8}
NEW_MOUNTS, NEW_IPC, NEW_USERS, NEW_PIDS, NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_SET_PARENT_DEATH_SIGNAL, _SET_DUMPABLE, _DROP_CAPABILITY, _ADOPT_ORPHANS, _NO_NEW_PRIVILEGES = 1, 4, 24, 36, 38
_FILE_CAPABILITIES = (0, 1, 3, 4)  # CHOWN, DAC_OVERRIDE, FOWNER, FSETID
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1

_libc = ctypes.CDLL(None, use_errno=True)


def mount(source: Path | str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    texts = map(os.fsencode, (source, target, kind))
    _check(_libc.mount(*texts, ctypes.c_ulong(flags), os.fsencode(options)), f"mount at {target}")


def unshare(flags: int) -> None:
    _check(_libc.unshare(flags), "unshare")


def leave_the_host() -> None:
    """Give this process its own mounts, and a network with nothing but loopback."""
    uid, gid = os.geteuid(), os.getegid()
    unshare(NEW_MOUNTS | NEW_IPC | NEW_NETWORK | (NEW_USERS if uid else 0))
    if uid:
        # A process that began as root may not write its own maps otherwise.
        _prctl(_SET_DUMPABLE, 1)
        for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
            Path("/proc/self", name).write_text(text)
    mount("none", Path("/"), flags=RECURSIVE | PRIVATE)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))


def limit_children_to_files() -> None:
    """Programs started from here may edit any file as root, but not mount, signal, load modules or reboot."""
    for capability in range(int(Path("/proc/sys/kernel/cap_last_cap").read_text()) + 1):
        if capability not in _FILE_CAPABILITIES:
            _prctl(_DROP_CAPABILITY, capability)
    _prctl(_NO_NEW_PRIVILEGES, 1)


def in_child(work: Callable[[], T], timeout: float) -> T:
    """Return `work()` from a forked process, which dies with this one."""
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
            with open(writer, "wb") as stream:
                pickle.dump(_attempt(work), stream)
        finally:
            os._exit(0)
    os.close(writer)
    try:
        with open(reader, "rb") as stream:
            if not select.select([stream], [], [], timeout)[0]:
                raise FleetError(f"the staged view gave no answer in {timeout:.0f} s. Look for a hung mount.")
            result, error = pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        raise FleetError("the process holding the staged view was killed. Is the host out of memory?") from None
    finally:
        _end(pid)
    if error:
        raise error
    return cast(T, result)


@contextlib.contextmanager
def ending_descendants() -> Iterator[None]:
    """Without a PID namespace: end all that is started meanwhile, even in a session of its own."""

    def children() -> set[int]:
        return {pid for pid in procfs.all_pids() if f"\nPPid:\t{os.getpid()}\n" in procfs.read(pid, "status")}

    spared = children()
    _prctl(_ADOPT_ORPHANS, 1)
    try:
        yield
    finally:
        while started := children() - spared:
            spared |= started
            for pid in started:
                _end(pid)
        _prctl(_ADOPT_ORPHANS, 0)


def _attempt(work: Callable[[], T]) -> tuple[T | None, Exception | None]:
    try:
        return work(), None
    except FleetError as error:
        return None, error
    except OSError as error:
        return None, FleetError(f"cannot build the staged view: {error}")
    except Exception:  # noqa: BLE001 - the parent raises it
        return None, RuntimeError(traceback.format_exc())


def _end(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    # A process stuck in a driver never ends.
    deadline = time.monotonic() + KILL_WAIT_SECONDS
    while os.waitpid(pid, os.WNOHANG)[0] == 0 and time.monotonic() < deadline:
        time.sleep(0.002)


def _prctl(option: int, value: int) -> None:
    _check(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))), "prctl")


def _check(result: int, call: str) -> None:
    if result != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{call}: {os.strerror(number)}")
