"""A deployment's port, on real sockets."""

import os
import socket

import pytest

from inferfleet.host.engine import habits
from inferfleet.host.serve import ports


def listener(address="127.0.0.1", reuses=False):
    made = socket.socket()
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, reuses)
    made.bind((address, 0))
    made.listen()
    return made


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("second", [False, True])
def test_a_closed_connection_blocks_the_port_unless_both_servers_reuse_it(first, second):
    with listener(reuses=first) as server, socket.create_connection(server.getsockname()) as client:
        port = server.getsockname()[1]
        assert not ports.is_blocked(port, reuses=second)
        server.accept()[0].close()
        assert client.recv(1) == b""
    assert ports.is_blocked(port, reuses=second) == (not (first and second))


@pytest.mark.parametrize(
    ("bound", "host", "is_wrong"),
    [
        ("0.0.0.0", "127.0.0.1", True),
        ("0.0.0.0", "::", True),
        ("0.0.0.0", "0.0.0.0", False),
        ("127.0.0.1", "localhost", False),
    ],
)
def test_a_server_must_listen_where_it_was_told_to(bound, host, is_wrong):
    with listener(bound) as server:
        found = ports.wrong_address(host, server.getsockname()[1], [os.getpid()])
    assert (f"listens on {bound}, and its `host` is {host}" in (found or "")) == is_wrong


@pytest.mark.parametrize(
    ("version", "is_old"), [("0.6.3+corex.3.2.3", True), ("0.6.3.post1", True), (None, True), ("0.32.0+cpu", False)]
)
def test_an_engines_habits_follow_its_version(version, is_old):
    assert (habits.reuses_its_port(version), habits.limits_its_steps(version)) == (not is_old, is_old)
