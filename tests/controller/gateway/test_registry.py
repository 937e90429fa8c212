"""Changing the routes of a real HAProxy."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from controller.gateway.rig import Engine, chat, free_port

from inferfleet.host.base.errors import FleetError, InputError
from inferfleet.host.gateway import api


def entries(*engines, model="m"):
    return {
        item.name: {"address": "localhost", "endpoints": {"main": {"port": item.port, "models": [model]}}}
        for item in engines
    }


def register(gateway, hosts, **options):
    return api.register(hosts, control=gateway.control, **options)


def test_registering_adds_and_never_forgets_or_undrains(gateway, engines):
    first = register(gateway, entries(*engines[:2]))
    assert (first["changed"], [item["ready"] for item in first["replicas"]]) == (True, [True, True])
    gateway.drain(engines[0])
    worker = gateway.worker
    again = register(gateway, entries(engines[0]))
    assert (again["changed"], list(gateway.states()), gateway.worker) == (False, ["a", "b"], worker)
    register(gateway, entries(engines[0], engines[2], model="renamed"))
    assert gateway.configure()["hosts"] == ["a", "b", "c"]
    assert gateway.answerers("renamed") == {"c"}


def test_registering_names_the_hosts_that_lack_traffic_without_an_operators_wish(gateway, engines):
    dead = {"dead": {"address": "127.0.0.1", "endpoints": {"main": {"port": free_port(), "models": ["m"]}}}}
    register(gateway, {**entries(*engines), **dead})
    gateway.drain(engines[0])
    gateway.operator("set server model:m/b:main state drain")
    assert register(gateway, {})["unrouted"] == ["a", "dead"]


def test_forgetting(gateway, engines):
    register(gateway, entries(*engines))
    gateway.drain(engines[0])
    assert gateway.configure(forget=["a", "unknown"])["changed"]
    assert not gateway.configure(forget=["a", "unknown"])["changed"]
    api.serve("b", None, {}, control=gateway.control)
    assert gateway.configure()["hosts"] == ["c"]
    assert gateway.answerers("m") == {"c"}
    register(gateway, entries(engines[0]))
    assert gateway.states()["a"] == (True, None)


def test_a_server_that_was_down_moves_to_a_new_port(gateway, engines):
    gateway.serve(engines[0], "m")
    gateway.drain(engines[0])
    engines[0].stop()
    api.serve("a", "127.0.0.1", entries(engines[1])["b"]["endpoints"], control=gateway.control)
    assert gateway.answer("m") == "b"
    gateway.restart()
    assert gateway.answer("m") == "b"


def test_serving_fails_if_the_gateway_cannot_reach_the_host(gateway):
    port = free_port()
    with pytest.raises(FleetError, match=rf"gpu1: .*127.0.0.1:{port}/health \(qwen\).*firewall"):
        api.serve("gpu1", "127.0.0.1", {"qwen": {"port": port, "models": ["m"]}}, timeout=0.3, control=gateway.control)
    assert gateway.states() == {"gpu1": (False, None)}


def test_twenty_callers_reload_under_load_and_no_request_fails(gateway, engines):
    gateway.serve(engines[0], "m")
    stream = chat(gateway.client(), "m", stream=True)
    fleet, done = [Engine(f"host {number}") for number in range(20)], threading.Event()

    def load():
        with gateway.client() as client:
            return [chat(client, "m") for _ in range(20_000) if not done.is_set()]

    def join(engine):
        gateway.serve(engine, "m", engine.name)
        gateway.drain(engine, engine.name)

    with ThreadPoolExecutor(23) as pool:
        clients = [pool.submit(load) for _ in range(3)]
        try:
            list(pool.map(join, fleet))
        finally:
            done.set()
        assert all(client.result() for client in clients)
    engines[0].release.set()
    assert len(list(stream)) == 2
    assert gateway.states() == {"a": (True, None), **{item.name: (False, item.name) for item in fleet}}
    assert gateway.answerers("m") == {"a"}
    assert len(list(gateway.control.folder.glob("config-*"))) == 1
    for engine in fleet:
        engine.stop()


def test_a_client_from_before_a_reload_respects_a_later_drain(gateway, engines):
    gateway.serve(engines[0], "m")
    with gateway.client() as client:
        chat(client, "m")
        gateway.serve(engines[1], "m")
        gateway.drain(engines[0])
        assert chat(client, "m").id == "b"


def test_check_mode_shows_the_change_and_makes_none(gateway, engines):
    gateway.serve(engines[0], "m")
    assert "run-1" in gateway.drain(engines[0], check=True)["diff"]["after"]
    assert "通义" in gateway.serve(engines[1], "通义", check=True)["diff"]["after"]
    assert register(gateway, entries(*engines), check=True)["changed"]
    assert not gateway.serve(engines[0], "m", check=True)["changed"]
    assert (gateway.states(), gateway.answerers("m")) == ({"a": (True, None)}, {"a"})


def test_a_gateway_that_was_never_set_up(bare, engines):
    for call in (lambda: bare.drain(engines[0]), lambda: bare.serve(engines[0], "m"), bare.states):
        with pytest.raises(FleetError, match="never set up"):
            call()
    assert bare.configure(check=True)["changed"]
    assert "never set up" in bare.serve(engines[0], "m", check=True)["warnings"][0]
    assert not bare.control.folder.exists()


def test_a_stopped_gateway_records_no_drain(gateway, engines):
    gateway.serve(engines[0], "m")
    gateway.kill()
    with pytest.raises(FleetError, match="not running"):
        gateway.drain(engines[0])
    gateway.start()
    assert gateway.states()["a"][1] is None


def test_one_server_cannot_have_two_names(gateway, engines):
    gateway.serve(engines[0], "m")
    with pytest.raises(FleetError, match=r"main on a and main on renamed .*gateway_forget"):
        register(gateway, {"renamed": entries(engines[0])["a"]})
    assert list(gateway.states()) == ["a"]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("text", "`endpoints`"),
        ({"endpoints": {"main": {"port": 1, "models": ["m"]}}}, "`address`"),
        ({"address": "127.0.0.1", "endpoints": {"main": {"port": "80 backup", "models": ["m"]}}}, "`port`"),
        ({"address": "127.0.0.1", "endpoints": {"main": {"port": 1, "models": "m"}}}, "`models`"),
        ({"address": "127.0.0.1", "endpoints": {"main": {"port": 1, "models": ["m" * 1025]}}}, "1024 bytes"),
    ],
)
def test_a_malformed_entry(bare, entry, words):
    with pytest.raises(InputError, match=f"gpu1: .*{words}"):
        register(bare, {"gpu1": entry})


def test_an_address_that_does_not_resolve(bare):
    # An empty label fails before any query is sent.
    with pytest.raises(FleetError, match=r"gpu1: .*cannot resolve.*serve_address"):
        api.serve("gpu1", "gpu1..invalid", {"main": {"port": 1, "models": ["m"]}}, control=bare.control)
