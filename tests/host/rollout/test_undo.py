from dataclasses import replace

import pytest

from inferfleet.host.rollout import undo
from inferfleet.host.serve import release, state
from inferfleet.host.serve.release import Release
from inferfleet.host.serve.state import HostState

LANDED = {"rollout": "2026", "stops": ["chat"]}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Keeps the releases `old` and `new`. They have no deployment, so systemd is never asked."""
    for module in (state, undo):
        monkeypatch.setattr(module, "PATH", tmp_path / "host.json")
    monkeypatch.setattr(release, "FOLDER", tmp_path / "releases")
    for name in ("old", "new"):
        Release(
            name, {"inputs": name}, "cpu", {}, {}, {}, {"bundles": []}, {}, {}, {"chat": {"VLLM_API_KEY": name}}, 0
        ).save()

    def prepare(keep_keys=False, **fields):
        HostState(**{"current": "new", "revision": 2, **fields}).save()
        return undo.prepare("2026", ["new"], check=False, keep_keys=keep_keys)

    return prepare


def test_where_the_rollout_landed_the_previous_release_is_the_way_back(host):
    result = host(previous="old", landing=LANDED)
    assert (result["release"]["id"], result["changed"]) == ("old", True)
    assert HostState.load().undone == {"new": "2026"}
    assert not undo.prepare("2026", ["new"], check=False)["changed"]


def test_where_it_was_interrupted_the_servers_that_it_stopped_restart_on_the_proved_release(host):
    result = host(current="old", switch={"owner": "a", "expires": 0}, rollouts=["2026"], unproved=["chat"])
    assert {key: result["release"][key] for key in ("id", "stops")} == {"id": "old", "stops": ["chat"]}


@pytest.mark.parametrize(
    ("fields", "obstacle"),
    [
        ({"landing": LANDED}, "this host's first"),
        ({"switch": {"owner": "a", "expires": 0}, "rollouts": ["2026"], "driver_touched": True}, "changed its driver"),
        ({"previous": "old", "landing": {**LANDED, "rollout": "2027"}, "overtaken": ["2026"]}, "a later rollout"),
    ],
)
def test_a_host_with_no_way_back_says_why(host, fields, obstacle):
    result = host(**fields)
    assert result["release"] == {}
    assert obstacle in result["obstacle"]


def test_the_same_release_from_another_rollout_stays_and_is_named(host):
    result = host(previous="old", landing={**LANDED, "rollout": "2025"})
    assert result["release"] == {}
    assert "-e rollout_undo=2025" in result["warnings"][0]


def test_going_back_to_another_key_is_refused_and_leaves_the_present_release_allowed(host):
    result = host(previous="old", landing=LANDED, keep_keys=True)
    assert (result["release"], "change a key" in result["obstacle"], HostState.load().undone) == ({}, True, {})


def test_a_previous_release_whose_record_is_lost_is_named(host):
    (release.FOLDER / "old.json").write_text("")
    assert "the release old cannot come back" in host(previous="old", landing=LANDED)["obstacle"]


def test_a_dropped_key_does_not_come_back(host):
    replace(Release.load("old"), secrets={"chat": {"VLLM_API_KEY": "leaked", "VLLM_API_KEY_1": "new"}}).save()
    assert "dropped one" in host(previous="old", landing=LANDED)["obstacle"]
