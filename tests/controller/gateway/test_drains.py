"""Our drains and an operator's, in a real HAProxy."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from controller.gateway.rig import PATIENCE, chat

from inferfleet.host.base.errors import FleetError, InputError
from inferfleet.host.gateway import api, live, manual
from inferfleet.host.gateway.control import wait_for

OPERATOR_DRAINS = ["state drain", "state maint", "weight 0"]


@pytest.fixture
def a(gateway, engines):
    """One of two replicas of the model m."""
    for engine in engines[:2]:
        gateway.serve(engine, "m")
    return engines[0]


def test_a_drain_lets_requests_in_flight_finish(gateway, engines):
    gateway.serve(engines[0], "m", "alias")
    stream = chat(gateway.client(), "m", stream=True)
    worker = gateway.worker
    assert gateway.drain(engines[0])["changed"]
    for model in ("m", "alias"):
        with pytest.raises(openai.InternalServerError):
            gateway.answer(model)
    engines[0].release.set()
    assert [event.id for event in stream] == ["a", "a"]
    assert gateway.serve(engines[0], "m", "alias")["changed"]
    assert (gateway.answer("alias"), gateway.worker) == ("a", worker)


def test_our_drain_survives_reloads_restarts_and_a_crash(gateway, engines, a):
    gateway.drain(a)
    for event in (
        lambda: (gateway.kill(), gateway.start()),
        lambda: gateway.hook("reload"),
        lambda: gateway.serve(engines[2], "new route"),
        lambda: gateway.configure(max_request_mib=1),
        gateway.restart,
        lambda: (gateway.kill(), gateway.configure(max_connections=9), gateway.start()),
    ):
        event()
        assert (gateway.answerers("m"), gateway.states()["a"]) == ({"b"}, (False, "run-1"))
    assert not gateway.drain(a)["changed"]
    assert gateway.serve(a, "m")["operator_drains"] == []
    gateway.kill()
    gateway.start()
    assert gateway.answerers("m") == {"a", "b"}


def test_only_the_named_deployments_are_drained(gateway, engines):
    endpoints = {item.name: {"port": item.port, "models": ["m"]} for item in engines[:2]}
    api.serve("host", "127.0.0.1", endpoints, control=gateway.control)
    assert not api.drain("unknown", ["a"], "run-1", control=gateway.control)["changed"]
    assert not api.drain("host", ["unknown"], "run-1", control=gateway.control)["changed"]
    api.drain("host", ["a"], "run-1", control=gateway.control)
    api.drain("host", ["a", "unknown"], "run-2", control=gateway.control)
    assert api.replicas(gateway.control) == [
        {"host": "host", "deployment": "a", "models": ["m"], "ready": False, "drained_by": "run-2"},
        {"host": "host", "deployment": "b", "models": ["m"], "ready": True, "drained_by": None},
    ]
    assert gateway.answerers("m") == {"b"}


def test_no_run_can_pass_for_an_operator(gateway, a):
    with pytest.raises(InputError, match="owner"):
        gateway.drain(a, "operator")


@pytest.mark.parametrize("during_ours", [False, True])
@pytest.mark.parametrize("setting", OPERATOR_DRAINS)
def test_an_operators_drain_is_never_lifted(gateway, a, setting, during_ours):
    steps = [lambda: gateway.operator(f"set server model:m/a:main {setting}"), lambda: gateway.drain(a)]
    for step in reversed(steps) if during_ours else steps:
        step()
    result = gateway.serve(a, "m")
    assert result["operator_drains"] == [{"host": "a", "deployment": "main", "servers": ["model:m/a:main"]}]
    assert "model:m/a:main" in result["warnings"][0]
    assert (gateway.answerers("m"), gateway.states()["a"]) == ({"b"}, (False, "operator"))


@pytest.mark.parametrize("setting", OPERATOR_DRAINS)
@pytest.mark.parametrize("event", ["reload", "restart", "new route", "reload and crash"])
def test_an_operators_drain_lasts_until_they_lift_it(gateway, engines, a, setting, event):
    gateway.operator(f"set server model:m/a:main {setting}")
    {
        "reload": lambda: gateway.hook("reload"),
        "restart": gateway.restart,
        "reload and crash": lambda: (gateway.hook("reload"), gateway.kill(), gateway.start()),
        "new route": lambda: gateway.serve(engines[2], "other"),
    }[event]()
    assert (gateway.answerers("m"), gateway.states()["a"]) == ({"b"}, (False, "operator"))
    gateway.operator("set server model:m/a:main state ready; set server model:m/a:main weight 1")
    assert wait_for(lambda: gateway.states()["a"] == (True, None), PATIENCE)
    assert gateway.answerers("m") == {"a", "b"}


@pytest.mark.parametrize("setting", OPERATOR_DRAINS)
def test_an_operators_drain_follows_renames_and_a_new_port(gateway, engines, a, setting):
    gateway.serve(engines[1], "m", "renamed")
    gateway.operator(f"set server model:m/a:main {setting}")
    gateway.serve(a, "renamed")
    assert gateway.answerers("renamed") == {"b"}
    engines[2].name = "a"
    gateway.serve(engines[2], "m", deployment="moved")
    assert (gateway.answerers("m"), gateway.states()["a"]) == ({"b"}, (False, "operator"))


def test_an_operators_other_commands_leave_our_drain(gateway, a):
    gateway.drain(a)
    for setting in ("state drain", "state ready", "weight 5"):
        gateway.operator(f"set server model:m/a:main {setting}")
    assert gateway.answerers("m") == {"b"}
    gateway.serve(a, "m", "makes a reload")
    assert gateway.control.ask("get weight model:m/a:main").startswith("5 ")


def test_the_next_call_restores_a_drain_that_the_end_of_maintenance_lifted(gateway, engines, a):
    gateway.drain(a)
    gateway.operator("set server model:m/a:main state maint; set server model:m/a:main state ready")
    assert gateway.serve(engines[1], "m")["changed"]
    assert gateway.answerers("m") == {"b"}


def test_a_health_check_under_way_does_not_undo_a_drain(gateway, a):
    a.answers_checks.clear()
    assert a.check_waits.wait(PATIENCE)
    with ThreadPoolExecutor() as pool:
        draining = pool.submit(gateway.drain, a)
        assert wait_for(lambda: "a:main 127.0.0.1 0 " in gateway.control.ask("show servers state"), PATIENCE)
        assert not wait_for(draining.done, 0.3)
        a.answers_checks.set()
        draining.result()
    assert gateway.answerers("m") == {"b"}


@pytest.mark.parametrize("step", ["drain", "serve", "serve anew"])
@pytest.mark.parametrize("killed_at", ["save_record", "send"])
def test_an_interrupted_call_leaves_no_drain_for_good(gateway, a, monkeypatch, step, killed_at):
    if step != "drain":
        gateway.drain(a)
    call = gateway.drain if step == "drain" else gateway.serve
    with monkeypatch.context() as patch:
        patch.setattr(live, killed_at, lambda *arguments: sys.exit())
        with pytest.raises(SystemExit):
            call(a, "other" if step == "serve anew" else "m")
    gateway.serve(a, "m")
    assert (gateway.answerers("m"), gateway.states()["a"]) == ({"a", "b"}, (True, None))


@pytest.mark.parametrize("sent", [0, -5], ids=["nothing sent yet", "uploading"])
def test_a_drain_waits_for_a_request_that_an_old_worker_has_yet_to_route(gateway, engines, sent):
    gateway.serve(engines[0], "m")
    stream = chat(gateway.client(), "m", stream=True)
    request = b'POST /v1/completions HTTP/1.1\r\nHost: x\r\nContent-Length: 14\r\n\r\n{"model": "m"}'
    with socket.create_connection(("127.0.0.1", gateway.port), PATIENCE) as client, ThreadPoolExecutor() as pool:
        client.sendall(request[:sent])
        assert wait_for(lambda: gateway.control.info()["CurrConns"] == "2", PATIENCE)
        gateway.serve(engines[1], "m")
        draining = pool.submit(gateway.drain, engines[0])
        assert not wait_for(draining.done, 1)
        client.sendall(request[sent:])
        # The old worker knows only the drained server. The open stream, which has its server, holds nothing up.
        assert b'"text": "a"' in client.makefile("rb").read()
        assert draining.result(PATIENCE)["warnings"] == []
    stream.close()


def test_a_client_that_never_sends_cannot_hold_a_drain_up(gateway, a, monkeypatch):
    monkeypatch.setattr(api, "ROUTING_SECONDS", 0.2)
    with socket.create_connection(("127.0.0.1", gateway.port)):
        assert wait_for(lambda: gateway.control.info()["CurrConns"] == "1", PATIENCE)
        gateway.hook("reload")
        assert "still sending" in gateway.drain(a)["warnings"][0]


def test_a_noted_drain_outlives_the_hosts_last_deployment(gateway, engines, a):
    assert (
        manual.drain("a", "ops@desk", "a fan", control=gateway.control)["operator_drains"][0]["note"]["reason"]
        == "a fan"
    )
    assert not manual.drain("a", "other@desk", "", control=gateway.control)["changed"]
    api.serve("a", None, {}, control=gateway.control)
    gateway.serve(a, "m")
    assert {gateway.answer("m") for _ in range(4)} == {"b"}
    assert manual.undrain("a", control=gateway.control)["changed"]
    assert {gateway.answer("m") for _ in range(4)} == {"a", "b"}


def test_hosts_go_away_only_if_the_rest_keep_the_minimum(gateway, engines):
    for engine in engines[:2]:
        gateway.serve(engine, "m")
    absence = {"minimum": "1", "minimums": {}, "allow_downtime": False, "forget": False}
    for absent, left in (({"a": absence, "b": absence}, 0), ({"a": {**absence, "minimums": {"m": "2"}}}, 1)):
        with pytest.raises(FleetError, match=f"Without a, m would have {left} ready, below its minimum of {left + 1}"):
            api.register({}, absent=absent, control=gateway.control)
    assert not api.register({}, control=gateway.control)["unrouted"]
    assert api.register({}, absent={"a": absence}, control=gateway.control)["unrouted"] == ["a"]
    agreed = {host: {**absence, "allow_downtime": True} for host in "ab"}
    assert api.register({}, absent=agreed, control=gateway.control)["unrouted"] == ["a", "b"]


def test_a_host_that_was_away_before_the_gateway_knew_it_gets_traffic_only_when_current(gateway, engines):
    gateway.serve(engines[1], "m")
    absence = {"minimum": "1", "minimums": {}, "allow_downtime": False, "forget": False}
    api.register({}, absent={"a": absence}, control=gateway.control)
    route = {"address": "127.0.0.1", "endpoints": {"main": {"port": engines[0].port, "models": ["m"]}}}
    assert api.register({"a": route}, control=gateway.control)["unrouted"] == ["a"]
    api.serve("a", *route.values(), stays_away=True, control=gateway.control)
    assert {gateway.answer("m") for _ in range(4)} == {"b"}
    gateway.serve(engines[0], "m")
    assert {gateway.answer("m") for _ in range(4)} == {"a", "b"}
