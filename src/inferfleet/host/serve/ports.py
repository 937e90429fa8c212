"""A deployment's port: whether a server can take it, whether it has clients, and on which addresses it listens."""

from __future__ import annotations

import errno
import socket
import time
from typing import Iterable, Sequence

from ..base import procfs
from .client import LOOPBACK

# Linux keeps a closed connection for 60 s.
LONGEST_WAIT_SECONDS = 75
POLL_SECONDS = 0.1
FIRST_UNPRIVILEGED_PORT = 1024
LOW_PORT_DIRECTIVES = dict.fromkeys(["AmbientCapabilities", "CapabilityBoundingSet"], "CAP_NET_BIND_SERVICE")


def wait_until_free(port: int, *, reuses: bool) -> None:
    """Wait for the last server's closed connections to end. They block a bind unless both servers set SO_REUSEADDR."""
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while is_blocked(port, reuses=reuses) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)


def has_clients(port: int, beside: int | None = None) -> bool:
    """Connections tell more than vLLM's gauges, which lag and miss a reply that is still being sent."""
    return bool(procfs.sockets(port, procfs.ESTABLISHED, beside))


def wait_for_clients(ports: Sequence[int], seconds: float, beside: int | None = None) -> float:
    """Until each port has been without a client. Returns what is left of `seconds`."""
    deadline = time.monotonic() + seconds
    while ports := [port for port in ports if has_clients(port, beside)]:
        if time.monotonic() >= deadline:
            return 0
        time.sleep(POLL_SECONDS)
    return max(0, deadline - time.monotonic())


def is_blocked(port: int, *, reuses: bool) -> bool:
    """Not by a listener, which no wait would end."""
    if procfs.sockets(port, procfs.LISTENING):
        return False
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, reuses)
        try:
            trial.bind(("", port))
        except OSError as error:
            return error.errno == errno.EADDRINUSE
    return False


def wrong_address(host: str, port: int, pids: Iterable[int]) -> str | None:
    """Why the server's addresses are not what the deployment's `host` asks for."""
    found = procfs.listening_addresses(port, pids)
    is_wider = host not in LOOPBACK and bool(found & LOOPBACK.keys())
    if not (is_wider or (host == "::" and found == {"0.0.0.0"})):
        return None
    return (
        f"listens on {', '.join(sorted(found))}, and its `host` is {host}. vLLM 0.6.3 ignores --host: "
        "set `host: 0.0.0.0` and use a firewall, or use a later engine"
    )
