"""Sweeping the offers that a killed run left. The scenario `spread` has real units."""

import getpass
import json
import os
import time

import pytest

from inferfleet.host.base import layout, relay_offers, systemd

OWN_KEY = "ssh-ed25519 AAAA the operator\n"


@pytest.fixture
def running(tmp_path, monkeypatch):
    """The units that systemd runs."""
    units = set()
    monkeypatch.setattr(layout, "STATE", tmp_path / "state")
    monkeypatch.setattr(systemd, "FOLDERS", (tmp_path / "units",))
    monkeypatch.setattr(
        systemd, "show", lambda name: systemd.Unit(name, {"ActiveState": "active" if name in units else "inactive"})
    )
    monkeypatch.setattr(relay_offers, "output_of", lambda command: units.discard(command[-1]))
    (tmp_path / "units/multi-user.target.wants").mkdir(parents=True)
    (tmp_path / "keys").write_text(OWN_KEY)
    return units


def leave(top, name, age):
    """An offer's record, unit and link."""
    record, unit = top / f"state/relay/{name}/offer.json", top / f"units/inferfleet_relay_{name}.service"
    record.parent.mkdir(parents=True)
    offer = relay_offers.Offer(name, getpass.getuser(), str(top / "keys"), [], 600)
    record.write_text(json.dumps(vars(offer)))
    os.utime(record, (time.time() - age,) * 2)
    unit.touch()
    link = unit.parent / "multi-user.target.wants" / unit.name
    link.symlink_to(unit)
    with (top / "keys").open("a") as keys:
        keys.write(f"cert-authority ssh-ed25519 BBBB {unit.stem}\n")
    return record.parent, unit, link


def test_only_an_old_offer_whose_unit_does_not_run_is_withdrawn(tmp_path, running):
    old = relay_offers.STARTING_SECONDS * 2
    watched, starting = leave(tmp_path, "a" * 16, old), leave(tmp_path, "b" * 16, 0)
    keys = (tmp_path / "keys").read_text()
    stopped, without_unit = leave(tmp_path, "c" * 16, old), leave(tmp_path, "d" * 16, old)
    without_unit[1].unlink()
    running.add(watched[1].name)
    relay_offers.withdraw_unwatched()
    assert list(filter(os.path.lexists, [*watched, *starting, *stopped, *without_unit])) == [*watched, *starting]
    assert ((tmp_path / "keys").read_text(), running) == (keys, {watched[1].name})


def test_a_host_that_never_made_an_offer_is_left_as_it_is(tmp_path, running):
    relay_offers.withdraw_unwatched()
    assert (layout.STATE.exists(), (tmp_path / "keys").read_text()) == (False, OWN_KEY)
