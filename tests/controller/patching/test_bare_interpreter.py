"""An interpreter that has no vllm of its own."""

import shutil

import pytest
from host.patching.kit import Host, install

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import operations
from inferfleet.host.patch.discovery import walk

MARK = {"replace": "vllm/config.py", "old": "LIMIT = 1", "new": "LIMIT = 2"}


def test_the_first_install_found_stands_for_the_services(machine):
    shutil.rmtree(machine.served)
    first = install(machine.top / "z")
    arguments = [machine.bundle(MARK, checks=[{"imports": "vllm.config"}]), "--search", first.parent]
    installs = machine.json("apply", *arguments)["installs"]
    assert {one["path"]: one["served"] for one in installs} == {str(first): True, str(machine.other): False}
    assert {(root / "config.py").read_text() for root in (first, machine.other)} == {"LIMIT = 2\n"}
    assert not machine.json("apply", *arguments)["changed"]
    machine.patch("verify", *arguments)


def test_a_fleets_service_must_load_vllm_itself(machine, monkeypatch):
    monkeypatch.setattr(walk, "sites_on_host", lambda exclude, in_homes: [])
    shutil.rmtree(machine.served)
    host = Host(machine.top)
    host.services = [{"python": str(machine.python), "env": {}, "cwd": str(machine.top / "work")}]
    with pytest.raises(FleetError, match="loads no install"):
        host.call(operations.stage, {**host.request(host.remove("vllm/config.py")), "whole_host": True})
