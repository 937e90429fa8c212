import dataclasses
import time

import pytest

from inferfleet.host.serve import paths, release, state
from inferfleet.host.serve.release import Release
from inferfleet.host.serve.state import HostState
from inferfleet.host.serve.watchdog import HealthSample
from inferfleet.host.status import details, metrics

DRIVER = {"observed": {"vendor": "cpu", "cards": [], "versions": {}}}
BUNDLES = {"bundles": [{"name": '补丁 "a"\\'}]}
RELEASE = Release("r1", {"inputs": "a"}, "cpu", DRIVER, {"version": "1.0"}, {}, BUNDLES, {}, {}, {}, 300)
LOOKS = {"up": HealthSample(True, True, False, 0.25, 1000.0), "off": HealthSample(running=False)}


@pytest.fixture
def looks_for_drift(tmp_path, monkeypatch):
    """A host with a release. Each look for drift is noted here, and finds two files."""
    monkeypatch.setattr(metrics, "RECORD", tmp_path / "metrics.json")
    monkeypatch.setattr(state, "PATH", tmp_path / "host.json")
    monkeypatch.setattr(release, "FOLDER", tmp_path / "releases")
    monkeypatch.setattr(paths, "WATCHDOG_SERVICE", tmp_path / "watchdog.service")
    paths.WATCHDOG_SERVICE.touch()
    RELEASE.save()
    HostState(current="r1", installed="r1").save()
    made = []
    monkeypatch.setattr(metrics, "_look_for_drift", lambda *_: made.append(1) or {"drift": 2})
    return made


def export(folder, seconds=600):
    metrics.export(folder, LOOKS, seconds)
    return samples(folder)


def samples(folder):
    lines = (folder / "inferfleet.prom").read_bytes().decode().splitlines()
    return dict(line[len("inferfleet_") :].rsplit(" ", 1) for line in lines if not line.startswith("#"))


def change_state(**fields):
    dataclasses.replace(HostState.load(), **fields).save()


def test_the_file_has_the_release_the_drift_and_the_probes(looks_for_drift, tmp_path):
    expected = {
        'release_info{release="r1",vendor="cpu",driver="",engine="1.0",bundles="补丁 \\"a\\"\\\\"}': "1",
        "drift_findings": "2",
        'probe_success{deployment="up"}': "1",
        'probe_success{deployment="off"}': "0",
        'probe_duration_seconds{deployment="up"}': "0.25",
    }
    assert expected.items() <= export(tmp_path / "a b").items()
    assert (tmp_path / "a b/inferfleet.prom").stat().st_mode & 0o777 == 0o644


def test_drift_is_looked_for_when_due_and_after_a_switch_but_not_during_one(looks_for_drift, tmp_path):
    export(tmp_path)
    assert (export(tmp_path)["drift_findings"], len(looks_for_drift)) == ("2", 1)
    export(tmp_path, seconds=0)
    assert len(looks_for_drift) == 2
    change_state(revision=1, switch={"owner": "run", "expires": time.time() + 3600})
    during = export(tmp_path)
    assert (during["switching"], "drift_findings" in during, len(looks_for_drift)) == ("1", False, 2)
    change_state(switch={"owner": "run", "expires": 0})
    assert (export(tmp_path)["switch_unfinished"], len(looks_for_drift)) == ("1", 3)


def test_a_look_that_dies_shows_as_none_and_is_not_repeated_at_once(looks_for_drift, tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "_look_for_drift", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(tmp_path)
    for found in (samples(tmp_path), export(tmp_path)):
        assert (found["drift_timestamp_seconds"], "drift_findings" in found) == ("0", False)


def test_no_file_outlives_a_move_or_a_removal(looks_for_drift, tmp_path):
    export(tmp_path / "old")
    export(tmp_path / "new")
    assert [path.parent.name for path in tmp_path.glob("*/*.prom")] == ["new"]
    paths.WATCHDOG_SERVICE.unlink()
    metrics.withdraw()
    metrics.export(tmp_path / "new", LOOKS, 600)
    assert list(tmp_path.glob("*/*.prom")) == []


def test_the_reports_details_mask_a_secret_that_a_tool_prints(looks_for_drift, monkeypatch):
    dataclasses.replace(RELEASE, secrets={"main": {"HF_TOKEN": "hf_secret"}}).save()
    monkeypatch.setattr(details, "survey", lambda _: {"findings": [{"cause": "it said hf_secret"}]})
    monkeypatch.setattr(details.qualified, "FOLDER", release.FOLDER.with_name("qualified"))
    monkeypatch.setattr(details, "_hardware", lambda _: {})
    monkeypatch.setattr(details.patch, "installs", lambda _: [])
    found = details.details({"identity": {}}, False)
    assert found["inference"]["survey"]["findings"] == [{"cause": "it said ********"}]
