"""Whether a group's ports are really closed to other hosts. The rules are roles/serve/templates/firewall.nft.j2."""

from __future__ import annotations

import contextlib
import select
import socket
import time
from typing import Collection

from ..base import procfs
from ..base.errors import FleetError
from ..base.process import output_of
from . import paths
from .shapes import Deployment

# The rules admit only 127.0.0.1 of the loopback network, so this address meets what another host meets.
STRANGER = "127.0.0.2"
KNOCK_SECONDS = 0.2


def require_nft(name: str) -> None:
    if not paths.NFT.exists():
        raise FleetError(
            f"serve_deployments.{name}.span needs {paths.NFT} to keep its ports to its members. Add nftables to "
            "engine_system_packages, or set `span.firewall: false` if the network does that."
        )


def load(name: str) -> None:
    output_of([str(paths.NFT), "--file", str(paths.firewall_file(name))])


def open_ports(deployment: Deployment, pids: Collection[int]) -> list[int]:
    """The ports of these processes, other than the API's, that let a stranger in though they should not."""
    span = deployment.get("span")
    if not (span and span["firewall"]):
        return []
    with contextlib.ExitStack() as stack:
        knocks = {}
        for port in procfs.listening_ports(pids) - {deployment["port"]}:
            knock = knocks[port] = stack.enter_context(socket.socket())
            knock.setblocking(False)
            knock.bind((STRANGER, 0))
            knock.connect_ex((span["ips"][span["rank"]], port))
        time.sleep(KNOCK_SECONDS)
        return sorted(port for port, knock in knocks.items() if _is_connected(knock))


def _is_connected(knock: socket.socket) -> bool:
    poll = select.poll()
    poll.register(knock, select.POLLOUT)
    return [events for _, events in poll.poll(0)] == [select.POLLOUT]
