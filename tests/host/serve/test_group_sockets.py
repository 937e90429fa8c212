import os
import socket

from inferfleet.host.base import procfs
from inferfleet.host.serve import firewall


def test_a_port_that_no_rule_closes_is_found_unless_it_is_the_api():
    with socket.create_server(("127.0.0.1", 0)) as api, socket.create_server(("127.0.0.1", 0)) as cluster:
        span = {"firewall": True, "ips": ["127.0.0.1"], "rank": 0}
        found = firewall.open_ports({"port": api.getsockname()[1], "span": span}, [os.getpid()])
        assert cluster.getsockname()[1] in found
        assert api.getsockname()[1] not in found


def test_a_worker_knows_that_its_head_has_hung_up():
    with socket.create_server(("127.0.0.1", 0)) as head:
        port = head.getsockname()[1]
        assert not procfs.was_hung_up_on([os.getpid()], port)
        with socket.create_connection(("127.0.0.1", port)) as worker:
            with head.accept()[0]:
                assert not procfs.was_hung_up_on([os.getpid()], port)
            assert worker.recv(1) == b""
            assert procfs.was_hung_up_on([os.getpid()], port)
