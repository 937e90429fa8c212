"""The gateway's registry and setup, as another inferfleet may have written them."""

import json

import pytest

from inferfleet.host.base.errors import FleetError
from inferfleet.host.gateway import live


def read(gateway, name):
    return json.loads((gateway.control.folder / name).read_text())


def write(gateway, name, record):
    (gateway.control.folder / name).write_text(json.dumps(record))


def test_unknown_keys_in_the_registry_are_no_change_and_survive_one(gateway, engines):
    def depths(registry):
        return registry, registry["hosts"]["a"], registry["hosts"]["a"]["endpoints"]["main"]

    gateway.serve(engines[0], "m")
    registry = read(gateway, live.REGISTRY)
    for part in depths(registry):
        part["later"] = 1
    write(gateway, live.REGISTRY, registry)
    assert not gateway.serve(engines[0], "m")["changed"]
    assert gateway.serve(engines[0], "other")["changed"]
    assert [part["later"] for part in depths(read(gateway, live.REGISTRY))] == [1, 1, 1]
    assert gateway.answerers("other") == {"a"}


def test_an_unknown_key_in_the_setup_is_no_change_and_survives_one(bare):
    bare.configure()
    write(bare, live.SETUP, {**read(bare, live.SETUP), "later": 1})
    assert not bare.configure()["changed"]
    assert bare.configure(max_connections=7)["changed"]
    assert read(bare, live.SETUP)["later"] == 1


def test_a_registry_without_drains_has_none(bare):
    bare.configure()
    write(bare, live.REGISTRY, {"format": 1, "hosts": {}})
    assert live.load_registry(bare.control).drains == {}


@pytest.mark.parametrize("kind", ["setup", "registry"])
def test_a_newer_format_is_refused_by_name(bare, kind):
    bare.configure()
    write(bare, f"{kind}.json", {"format": 2})
    with pytest.raises(FleetError, match=f"reads the gateway's {kind} up to format 1"):
        bare.configure()
