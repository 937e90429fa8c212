"""A sweep of a gateway's files, on a real HAProxy under traffic."""

import threading

import pytest
from controller.gateway.rig import PATIENCE
from host.damage import DAMAGES, files_in

from inferfleet.host.gateway import api, control, registry


@pytest.mark.parametrize("damage", DAMAGES)
def test_each_lost_file_is_found_and_repaired_without_a_lost_request_or_a_lifted_drain(gateway, engines, damage):
    for engine in engines:
        gateway.serve(engine, "m", "模型 2")
    gateway.drain(engines[1])
    for backend in map(registry.backend_of, ["m", "模型 2"]):
        gateway.operator(f"set server {backend}/c:main state drain")
    gateway.hook("reload")
    answers, ended = [], threading.Event()

    def ask():
        while not ended.wait(0.02):
            try:
                answers.append(gateway.answer("模型 2"))
            except Exception as error:  # noqa: BLE001
                answers.append(repr(error))

    client = threading.Thread(target=ask)
    client.start()
    try:
        assert len(files_in(gateway.control.folder)) > 6
        for path in files_in(gateway.control.folder):
            DAMAGES[damage](path)
            assert gateway.configure(check=True)["changed"], path
            gateway.configure()
            assert not gateway.configure(check=True)["changed"], path
            states = gateway.states()
            assert (states["a"], bool(states["b"][1]), states["c"]) == ((True, None), True, (False, "operator")), path
    finally:
        ended.set()
        client.join()
    assert set(answers) == {"a"}
    gateway.kill()
    gateway.start()
    assert control.wait_for(lambda: gateway.states()["a"][0], PATIENCE)
    assert gateway.answerers("m") == {"a"}


def test_a_host_with_an_unusual_name_keeps_its_place_and_its_drain(gateway, engines):
    hosts = {"节点 1": {"address": "127.0.0.1", "endpoints": {"main": {"port": engines[0].port, "models": ["m"]}}}}
    api.register(hosts, control=gateway.control)
    server = gateway.control.ask("show servers state").splitlines()[2].split()[3]
    gateway.operator(f"set server model:m/{server} state drain")
    (gateway.control.folder / "registry.json").unlink()
    gateway.configure()
    api.register(hosts, control=gateway.control)
    assert gateway.states() == {"节点 1": (False, "operator")}
