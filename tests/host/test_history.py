"""The record of what was done to a host."""

import pytest

from inferfleet.host.serve import state
from inferfleet.host.status import history


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "PATH", tmp_path / "history.jsonl")
    monkeypatch.setattr(state, "PATH", tmp_path / "host.json")


def add(*notes):
    for note in notes:
        history.add({"outcome": "restarted", "note": note}, "ops@desk/abc/12")


def test_it_keeps_the_last_events(monkeypatch):
    monkeypatch.setattr(history, "KEPT_EVENTS", 3)
    add(*"abcd", "风扇\nand its evidence")
    events = history.read()["events"]
    assert ([event["note"] for event in events], events[0]["operator"]) == (["c", "d", "风扇"], "ops@desk")


def test_a_line_that_a_crash_cut_short_costs_no_other():
    add("a", "b")
    history.PATH.write_bytes(history.PATH.read_bytes()[:-9])
    add("c")
    found = history.read()
    assert ([event["note"] for event in found["events"]], len(found["warnings"])) == (["a", "c"], 1)
