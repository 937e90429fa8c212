"""The driver's state and a release's driver record, as another inferfleet may have written them."""

import json
from pathlib import Path

import pytest

from inferfleet.host.base.errors import FleetError
from inferfleet.host.driver import api, state
from inferfleet.host.driver.shapes import DriverSection

CPU = {"vendor": "cpu", "device_ids": []}
SETTINGS = json.loads((Path(__file__).parents[2] / "golden/desired/defaults/driver.json").read_text())
LATER = {"later": 1}


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "PATH", tmp_path / "driver.json")
    return state.PATH


def test_unknown_keys_survive_an_install(path):
    path.write_text(
        json.dumps({"format": 1, "components": {"driver": {"source": "a", "version": "1", **LATER}}, **LATER})
    )
    with state.State.changing() as known:
        known.components["driver"] = {"source": "b", "version": "2"}
    components = {"driver": {"source": "b", "version": "2", **LATER}}
    assert json.loads(path.read_text()) == {
        "format": 1,
        "components": components,
        "held": [],
        "switching": False,
        **LATER,
    }


def test_a_missing_key_takes_its_default(path):
    path.write_text('{"format": 1, "held": ["a"]}')
    assert state.State.load() == state.State({}, ["a"], switching=False)


def test_a_newer_format_is_refused_by_name(path):
    path.write_text('{"format": 2}')
    with pytest.raises(FleetError, match="reads the driver's state up to format 1"):
        state.State.load()


def test_the_shape_has_the_keys_of_the_released_section():
    assert SETTINGS.keys() <= DriverSection.__annotations__.keys()


def test_the_survey_compares_only_what_it_observes():
    observed = {"vendor": "cpu", "cards": [], "versions": {}, "env": {}, "groups": [], **LATER}
    record = {"accelerator": {**CPU, **LATER}, "settings": {**SETTINGS, **LATER}, "observed": observed, **LATER}
    assert api.findings(record) == []
    assert api.cards_now(record) == ("cpu", None, [])
    observed["groups"] = ["video"]
    assert [finding.cause for finding in api.findings(record)] == ["groups changed from ['video'] to []"]


def test_a_health_check_takes_a_service_with_unknown_keys():
    assert (
        api.check_health(CPU, SETTINGS, {"python": "python3", "env": {}, "cwd": "/", "user": None, **LATER}, []) == {}
    )
