"""Today's host code writes what the released version wrote, and reads what that one left. See tests/golden/write.py."""

from unittest import mock

import pytest
from host.patching.kit import SOURCES, write
from host.released import cases
from host.released.machine import GOLDEN, NOW, golden, golden_files

from inferfleet.host import artifacts, layout, survey
from inferfleet.host.contents import contents
from inferfleet.host.driver import state as driver_state
from inferfleet.host.engine import api as engine
from inferfleet.host.engine import folders
from inferfleet.host.errors import FleetError
from inferfleet.host.gateway import live, setup
from inferfleet.host.model import api as model
from inferfleet.host.patch import api as patch
from inferfleet.host.patch import journal, operations, overlay, preflight
from inferfleet.host.preflight.asking import Cache
from inferfleet.host.rollout import leases
from inferfleet.host.serve import logs, metrics, stamps, systemd, watchdog
from inferfleet.host.serve import release as releases
from inferfleet.host.serve.release import Release
from inferfleet.host.serve.state import HostState

HOSTS = ["adopted", "built"]


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.__name__)
def test_it_is_written_as_released(machine, case):
    assert case(machine) == golden_files(case.__name__)


@pytest.mark.parametrize("host", HOSTS)
def test_a_release_is_read(machine, host):
    release, stored = machine.keep_release(host), golden(f"lab/release-{host}.json")
    assert contents(HostState(), release) == {
        "release": stored["id"],
        "vendor": "cpu",
        "cards": [],
        "driver": None,
        "engine": "0.32.0",
        "bundles": ["one"],
        "models": ["tiny"],
    }
    assert release.summary()["endpoints"] == {"tiny": {"port": 8000, "models": ["tiny"]}}
    assert release.summary()["inputs"] == stored["identity"]["inputs"]
    assert release.redact('key lab-key-"$%s\\-0123456789') == "key ********"
    assert engine.stamp(release.engine) == stored["engine"]["stamp"]
    assert model.stamp(release.model, "tiny") == stored["model"]["deployments"]["tiny"]["stamp"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_release_gets_its_id_and_is_saved_as_released(machine, host):
    stored = golden(f"lab/release-{host}.json")
    Release.new({key: value for key, value in stored.items() if key not in ("id", "format")}).save()
    assert (releases.FOLDER / f"{stored['id']}.json").read_bytes() == (GOLDEN / f"lab/release-{host}.json").read_bytes()


def test_the_host_state_is_read_and_saved_unchanged(machine):
    release = machine.keep_release("adopted")
    path = machine.put("host_state/host.json", machine.state / "host.json")
    state = HostState.load()
    assert (state.current, state.previous, state.revision, state.unproved) == (release.id, "b" * 16, 5, ["tiny"])
    assert (state.landing["stops"], state.rollouts[-1]) == (["tiny"], cases.ROLLOUT)
    assert state.is_being_switched
    assert state.installed_release() == release
    state.save()
    assert machine.read(path) == golden_files("host_state")["host.json"]


def test_a_start_stamp_calls_for_no_restart_until_a_file_goes(machine):
    release = cases.started(machine)
    machine.put("start_stamp/tiny.json", stamps.FOLDER / "tiny.json")
    unit = systemd.show("inferfleet-tiny.service")
    assert stamps.outdated_parts(release, "tiny", unit) == []
    patch.served_files(layout.PATCH_STATE)[0].unlink()
    assert stamps.outdated_parts(release, "tiny", unit) == ["patched files"]


def test_the_watchdog_counts_silence_from_its_note(machine):
    cases.serving(machine)
    machine.put("watchdog_note/tiny.json", watchdog.FOLDER / "tiny.json")
    look = cases.watched(machine, mock.Mock(side_effect=FleetError("no reply")), now=500.0)["tiny"]
    assert not look.loading
    assert "no answer and no progress for 400 s" in look.action


def test_the_noted_drift_is_exported_and_withdrawn(machine):
    cases.exporting(machine)
    machine.put("metrics_note/metrics.json", metrics.RECORD)
    machine.patch.setattr(survey, "disk_findings", lambda *_: [])
    metrics.export(machine.top / "textfile", {}, 600)
    exported = machine.top / "textfile/inferfleet.prom"
    assert 'inferfleet_drift_findings_by_kind{kind="unit"} 1\n' in exported.read_text()
    metrics.withdraw()
    assert not exported.exists()


def test_a_kept_failure_is_collected(machine):
    HostState(current=golden("lab/release-adopted.json")["id"]).save()
    failed = golden("lab/release-built.json")["id"]
    machine.put("kept_failure/failure.json", logs.FOLDER / f"{failed}.json")
    (kept,) = logs.collect()["failures"]
    assert (kept["deployment"], kept["problem"], kept["log"]) == ("tiny", "did not start.", "ImportError: no kernel")
    assert logs.failure_of(failed) == [kept]


def test_a_lease_keeps_the_last_replica_in_service(machine):
    machine.put("lease/leases.json", leases.PATH)
    answer = leases.claim("b", {**cases.RUN, "owner": "another"}, cases.WANTED, (), check=True)
    assert (answer["granted"], answer["holders"]) == (False, [cases.RUN["owner"]])


def test_the_driver_state_is_read(machine):
    machine.put("driver/driver.json", driver_state.PATH)
    state = driver_state.State.load()
    assert state.components == {"driver": {"source": cases.INSTALLER.sha256, "version": "580.95.05"}}
    assert (state.held, state.switching) == (["nvidia-open"], True)


def test_a_sealed_engine_is_whole_until_a_file_changes(machine):
    root = write(layout.ENGINES / "1-key", cases.ENGINE_FILES)
    seal = machine.put("engine_seal/seal.json", root / ".inferfleet.json")
    seal.write_text(seal.read_text().replace('"0 ', f'"{root.stat().st_uid} '))
    assert folders.choose("key") == (root, True)
    assert folders.facts(root) == {"packages": [cases.INSTALLER.sha256], "build": "0123456789abcdef"}
    write(root, {"lib/vllm.py": "LIMIT = 2\n"})
    assert folders.choose("key") == (layout.ENGINES / "2-key", False)


def test_an_artifacts_seal_is_read(machine):
    store = artifacts.Store(machine.top / "artifacts")
    (name,) = golden_files("artifact_seal")
    machine.put(f"artifact_seal/{name}", store.path(cases.INSTALLER).with_name(f".{name}"))
    assert store.sealed(cases.INSTALLER) == [len("installer"), NOW * 10**9, NOW * 10**9, 7]


def test_the_patch_state_leads_back_to_the_originals(machine):
    host, request = cases.patching(machine)
    pristine = host.snapshot()
    host.call(operations.switch, request)
    machine.put("patch_records/state.json", host.state / "state.json")
    assert patch.installs(host.state)[0]["files"] == {
        "vllm/config.py": "replaced",
        "vllm/extra/new.py": "added",
        "vllm/ops/__init__.py": "removed",
        "vllm/ops/attention.py": "replaced",
    }
    assert list(patch.findings(host.state, request)) == []
    patch.revert(host.state)
    assert host.snapshot() == pristine


def test_a_staged_plan_and_a_scripts_effect_are_not_worked_out_again(machine):
    host, request = cases.patching(machine)
    host.call(operations.stage, request)
    for path in [*host.state.glob("effects/*"), host.state / "staged.json"]:
        path.unlink()
    (effect,) = GOLDEN.glob("patch_records/effect-*.json")
    machine.put(effect, host.state / "effects" / effect.stem[len("effect-") :])
    machine.put("patch_records/staged.json", host.state / "staged.json")
    with mock.patch.object(preflight, "prove") as prove, mock.patch.object(overlay, "run_script") as run_script:
        host.call(operations.switch, request)
    assert (prove.called, run_script.called) == (False, False)
    assert (host.first / "ops/attention.py").read_text() == "SIZES = [64, 128]\nSIZES.append(256)\n"


def test_an_interrupted_switch_is_undone_from_its_journal(machine):
    host, _ = cases.patching(machine)
    pristine = host.snapshot()
    name = golden("patch_records/journal.json")["switch"]
    machine.put("patch_records/journal.json", host.state / "journal.json")
    # The released version was killed after its first rename.
    write(host.first, {f".inferfleet-{name}-0.old": SOURCES["config.py"], "config.py": "LIMIT = 2\n"})
    assert journal.recover(host.state) == "undone"
    assert host.snapshot() == pristine


def test_a_preflight_answer_is_read_and_saved_unchanged(machine):
    cache = Cache(machine.state / "preflight", read_only=False)
    machine.put("lab/preflight-answer.json", machine.state / "preflight/old")
    answer = cache.get("old")
    assert (answer["failures"], answer["gaps"]) == ([], [])
    cache.put("new", answer)
    assert (machine.state / "preflight/new").read_bytes() == (GOLDEN / "lab/preflight-answer.json").read_bytes()


def test_a_gateway_keeps_its_setup_its_routes_and_its_drains(machine):
    control = cases.configured(machine)
    for name in ("setup.json", "registry.json"):
        machine.put(f"gateway/{name}", control.folder / name)
    (endpoint,) = live.load_registry(control).endpoints()
    assert (endpoint.server, endpoint.target, endpoint.models) == ("a:tiny", "192.0.2.1:8000", ("org/alias", "tiny"))
    assert endpoint.owner == cases.RUN["owner"]
    result = setup.configure(control, cases.HAPROXY, cases.GATEWAY, check=True)
    assert (result["hosts"], result["diff"]) == (["a"], [])
