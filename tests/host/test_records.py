"""Records that an older or a newer inferfleet wrote."""

import json
from typing import TypedDict

import pytest

from inferfleet.host.base.errors import FleetError
from inferfleet.host.base.records import RecordKind
from inferfleet.host.rollout import leases
from inferfleet.host.serve import release, state


class Note(TypedDict):
    text: str
    tags: list


@pytest.fixture
def path(tmp_path, monkeypatch):
    for module in (state, leases):
        monkeypatch.setattr(module, "PATH", tmp_path / "a.json")
    monkeypatch.setattr(release, "FOLDER", tmp_path)
    return tmp_path / "a.json"


def store(path, **record):
    path.write_text(json.dumps({"format": 1, **record}))


def test_each_kind_has_its_own_version(path):
    first, second = RecordKind("note", Note), RecordKind("note", Note, version=2, defaults={"tags": []})
    store(path, text="old")
    second.load(path)["tags"].append("must not reach the default")
    assert second.load(path) == {"text": "old", "tags": []}
    second.save(path, second.load(path))
    written = path.read_bytes()
    for use in (first.load, lambda path: first.save(path, {"text": "", "tags": []})):
        with pytest.raises(
            FleetError, match=r"a\.json has format 2, and this inferfleet reads the note up to format 1"
        ):
            use(path)
    assert path.read_bytes() == written


def test_the_hosts_state_defaults_what_is_missing_and_keeps_what_is_unknown(path):
    store(path, current="a", later={"b": 1})
    loaded = state.HostState.load()
    assert (loaded.current, loaded.rollouts) == ("a", [])
    loaded.revision += 1
    loaded.save()
    stored = json.loads(path.read_text())
    assert (stored["revision"], stored["later"], stored["format"]) == (1, {"b": 1}, 1)


def test_a_release_with_a_later_key_opens_and_one_without_its_units_is_named(path):
    release.Release("a", {}, "cpu", {}, {}, {}, {}, {}, {}, {}, 7).save()
    stored = json.loads(path.read_text())
    store(path, **stored, later=1)
    assert release.Release.load("a").watchdog_seconds == 7
    del stored["files"]
    store(path, **stored)
    with pytest.raises(FleetError, match=r"a\.json is damaged: the release lacks files"):
        release.Release.load("a")


def test_an_entry_keeps_its_unknown_keys_and_a_removed_entry_stays_removed(path):
    lease = {"owner": "run", "deployments": ["chat"], "expires": 9e99, "later": 1}
    store(path, leases={"a": lease, "b": lease})
    leases.RECORD.save(path, {"leases": {"b": {"owner": "next", "deployments": [], "expires": 1}}})
    assert json.loads(path.read_text())["leases"] == {
        "b": {"owner": "next", "deployments": [], "expires": 1, "later": 1}
    }


@pytest.mark.parametrize("content", ["[]", "{}", '{"format": "1"}', '{"format": 0}', '{"format'])
def test_what_is_no_record_is_called_damaged(path, content):
    path.write_text(content)
    with pytest.raises(FleetError, match=r"a\.json is damaged"):
        release.Release.load("a")
