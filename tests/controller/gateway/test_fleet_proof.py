"""The fleet as a client sees it, through a real HAProxy."""

import pytest
from controller.gateway.rig import PATIENCE, make_certificate

from inferfleet.controller.inventory.routes import model_checks
from inferfleet.host.gateway import api, control, proof

NAMES = ["a", "b", "c"]


@pytest.fixture
def prove(gateway, engines):
    for engine in engines:
        gateway.serve(engine, "m")

    def prove(hosts=NAMES, inventory=NAMES, key=None, **deployment):
        variables = {"serve_deployments": {"m": {"model": "/m", **deployment}}}
        return proof.prove(model_checks(["a"], {"a": variables}, key), hosts, inventory, gateway.control)

    return prove


def test_the_request_has_the_clients_key(gateway, engines, prove, tmp_path):
    assert prove(api_key="of-the-deployment") == {"findings": [], "warnings": []}
    assert [head["Authorization"] for one in engines for head, _ in one.requests] == ["Bearer of-the-deployment"]
    gateway.configure(api_key="right", **make_certificate(tmp_path))
    assert prove(key="right")["findings"] == []
    assert "request for m got status 401" in prove(key="wrong")["findings"][0]


def test_too_few_ready_replicas_fail_the_run_of_their_hosts(gateway, prove):
    for name in "ab":
        gateway.operator(f"set server model:m/{name}:main state drain")
    assert prove()["findings"] == []
    assert prove(min_ready=2)["findings"] == [
        "m has 1 ready, below its minimum of 2: a is drained by operator, b is drained by operator"
    ]
    gateway.operator("set server model:m/c:main state drain")
    assert "m has 0 ready" in prove()["findings"][0]
    assert prove(hosts=["other"])["findings"] == []


def test_a_routed_host_outside_the_inventory_is_named(prove):
    (warning,) = prove(inventory=["a", "b"])["warnings"]
    assert warning.startswith("c is not in the inventory")
    assert "gateway_forget" in warning


def test_a_busy_model_is_no_fault_and_a_broken_one_is(prove):
    busy = prove(liveness={"prompt": "wait", "max_seconds": 0.2})
    assert (busy["findings"], "as from a busy server" in busy["warnings"][0]) == ([], True)
    assert "got status 502" in prove(liveness={"prompt": "die"})["findings"][0]


def test_a_gateway_is_not_blamed_for_a_host_that_is_down(gateway, engines, prove):
    engines[0].healthy = False
    assert control.wait_for(lambda: not gateway.states()["a"][0], PATIENCE)
    hosts = {"a": {"address": "127.0.0.1", "endpoints": {"main": {"port": engines[0].port, "models": ["m"]}}}}
    assert api.verify(hosts, down=["a"], control=gateway.control)["findings"] == []


def test_a_model_that_the_inventory_lacks_is_asked_too(gateway, prove):
    gateway.configure(api_key="right")
    assert "request for m got status 401" in prove(args={"served-model-name": "renamed"})["findings"][0]
