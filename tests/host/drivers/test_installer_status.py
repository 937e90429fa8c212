"""A real script as the installer, which ends as the vendor's does."""

import hashlib
from dataclasses import replace

import pytest
from host.drivers.test_container_hosts import setup_of

from inferfleet.host.base import artifacts, layout
from inferfleet.host.base.errors import FleetError
from inferfleet.host.driver import install, state
from inferfleet.host.vendors import kernel


@pytest.fixture
def run_installer(plug, tmp_path, monkeypatch):
    store = artifacts.Store(tmp_path / "installers")
    monkeypatch.setattr(install, "store", lambda name: store)
    monkeypatch.setattr(install, "LOGS", tmp_path)
    monkeypatch.setattr(layout, "STATE", tmp_path)
    monkeypatch.setattr(kernel, "built", lambda *_: None)
    monkeypatch.setattr(state, "REBOOT_NOTE", tmp_path / "reboot")

    def run(card, status):
        script = f"exit {status}\n".encode()
        file = {"name": "driver.run", "sha256": hashlib.sha256(script).hexdigest()}
        path = store.path(artifacts.Item(**file))
        path.parent.mkdir(parents=True)
        path.write_bytes(script)
        plug(card, "1200")
        setup = setup_of(version="25.2.0", install_timeout=30)
        setup = replace(setup, job=replace(setup.job, installers={"driver": file}))
        install._run_installer(setup, next(one for one in setup.recipe().components if one.name == "driver"))
        return state.owed_reboot()

    return run


@pytest.mark.parametrize(("status", "owed"), [(0, []), (2, ["the new driver takes effect at boot"])])
def test_ascends_status_2_means_installed_with_a_reboot_owed(run_installer, status, owed):
    assert run_installer("19e5:d802", status) == owed


@pytest.mark.parametrize(("card", "status"), [("19e5:d802", 1), ("1e3e:0001", 2)])
def test_any_other_status_is_a_failure(run_installer, card, status):
    with pytest.raises(FleetError, match=f"exited with status {status}"):
        run_installer(card, status)
    assert state.owed_reboot() == []
