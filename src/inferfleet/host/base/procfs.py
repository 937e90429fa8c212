"""What /proc says of a server's processes."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import re
import struct
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

PROC = Path("/proc")
ESTABLISHED, CLOSED_BY_PEER, LISTENING = "01", "08", "0A"
DELETED = " (deleted)"
LIBRARY = re.compile(r"\.so(\.[\d.]+)?$")
# JIT compilers load a library and then remove it.
SCRATCH = ("/tmp/", "/var/tmp/", "/dev/shm/", "/memfd:", "/var/cache/")
UNSEEN = 0
GONE = (FileNotFoundError, ProcessLookupError)


class Socket(NamedTuple):
    name: str
    state: str
    port: int
    peer_port: int
    address: str = ""
    """Of its own end, in the kernel's hexadecimal form."""


def all_pids() -> list[int]:
    return sorted(int(name) for name in os.listdir(PROC) if name.isdigit())


def read(pid: int, name: str) -> str:
    """A file of a process, empty if the process has ended."""
    try:
        return os.fsdecode((PROC / str(pid) / name).read_bytes())
    except GONE:
        return ""


def pids_of_unit(unit: str) -> list[int]:
    member = re.compile(rf"/{re.escape(unit)}(/|$)", re.MULTILINE)
    return [pid for pid in all_pids() if member.search(read(pid, "cgroup"))]


def mapped_files(pids: Iterable[int]) -> set[str]:
    """Paths as the kernel gives them: one that was replaced or removed ends in " (deleted)"."""
    rows = (line.split(None, 5) for pid in pids for line in read(pid, "maps").splitlines())
    return {row[5] for row in rows if len(row) == 6}


def deleted_libraries(mapped: Iterable[str]) -> list[str]:
    deleted = (path[: -len(DELETED)] for path in mapped if path.endswith(DELETED))
    return sorted(path for path in deleted if LIBRARY.search(path) and not path.startswith(SCRATCH))


def sockets(port: int, state: str, beside: int | None = None) -> set[str]:
    """The TCP sockets in `state` whose own end is `port`, named as in /proc/PID/fd. A pid selects its network."""
    return {one.name for one in _tcp_sockets(PROC / str(beside or "")) if one.state == state and one.port == port}


def listening_ports(pids: Iterable[int]) -> set[int]:
    return {one.port for one in _sockets_of(pids) if one.state == LISTENING}


def listening_addresses(port: int, pids: Iterable[int]) -> set[str]:
    found = (one.address for one in _sockets_of(pids) if one.state == LISTENING and one.port == port)
    # The kernel prints each 32-bit word in the machine's byte order.
    words = ([int(text[at : at + 8], 16) for at in range(0, len(text), 8)] for text in found)
    return {str(ipaddress.ip_address(struct.pack(f"={len(parts)}I", *parts))) for parts in words}


def is_stopped(pid: int) -> bool:
    """As by SIGSTOP."""
    return "\nState:\tT" in read(pid, "status")


def was_hung_up_on(pids: Iterable[int], peer_port: int) -> bool:
    """Whether these processes still hold connections to `peer_port`, and the peer has closed them all."""
    return {one.state for one in _sockets_of(pids) if one.peer_port == peer_port} == {CLOSED_BY_PEER}


def _sockets_of(pids: Iterable[int]) -> list[Socket]:
    held = {name for pid in pids for name in open_files(pid)}
    return [one for one in _tcp_sockets(PROC) if one.name in held]


def _tcp_sockets(folder: Path) -> Iterator[Socket]:
    tables = (path.read_text() for path in (folder / "net/tcp", folder / "net/tcp6") if path.exists())
    for row in (line.split() for table in tables for line in table.splitlines()[1:]):
        port, peer_port = (int(end.rpartition(":")[2], 16) for end in row[1:3])
        yield Socket(f"socket:[{row[9]}]", row[3], port, peer_port, row[1].partition(":")[0])


def open_files(pid: int) -> Iterator[str]:
    # A security module may hide a process even from root. Its sockets then have an UNSEEN owner.
    with contextlib.suppress(*GONE, PermissionError):
        for descriptor in (PROC / str(pid) / "fd").iterdir():
            with contextlib.suppress(*GONE):
                yield os.readlink(descriptor)


def foreign_listeners(port: int, own_pids: Iterable[int]) -> list[int]:
    """Other processes that listen on `port`. vLLM sets SO_REUSEPORT, so a server of ours may listen there too."""
    foreign = sockets(port, LISTENING).difference(*(open_files(pid) for pid in own_pids))
    if not foreign:
        return []
    return [pid for pid in all_pids() if foreign.intersection(open_files(pid))] or [UNSEEN]


def describe(pid: int) -> str:
    # Not its command line, which may hold a key.
    return "a process that root cannot see" if pid == UNSEEN else f"process {pid} ({read(pid, 'comm').strip()})"
