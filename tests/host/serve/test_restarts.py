"""Which changes restart a running server, and which wait for its next restart."""

import dataclasses
import json
import sys

import pytest
from host.damage import DAMAGES
from host.patching.kit import SOURCES
from host.patching.kit import Host as Installs

from inferfleet.host.base import layout, systemd
from inferfleet.host.base.errors import InputError
from inferfleet.host.engine import api as engine
from inferfleet.host.patch import api as patch
from inferfleet.host.patch.request import Request
from inferfleet.host.serve import paths, release, staging, stamps, state, takeover, unit_files
from inferfleet.host.serve.release import Release
from inferfleet.host.serve.state import HostState
from inferfleet.host.status import survey

IDENTITY = {"hashes": {"serve": "a"}, "inputs": "a", "kind": "a", "address": "node", "fingerprint": "one"}


class Host:
    """Real records and unit files in a folder. Only systemd is played."""

    invocation = 0

    def show(self, name):
        properties = {"ActiveState": "active", "UnitFileState": "enabled", "InvocationID": str(self.invocation)}
        return systemd.Unit(name, properties)

    def release(
        self, template="", helper="", flag="", user="inferfleet", key="key", name="chat", built="e", **settings
    ):
        secrets, of_engine = settings.pop("secrets", {}), settings.pop("engine", {})
        texts = {paths.unit_file(name): f"{template}\nUser={user}\nExecStart=vllm {flag}", paths.KEY_CHECK: helper}
        texts[paths.UNITS / "secrets"] = key
        deployment = {"command": ["vllm", flag], "port": 8000, "models": [name], "cards": [], "flags": [], **settings}
        fields = {
            "identity": IDENTITY,
            "vendor": "cpu",
            "driver": {},
            "engine": {"stamp": built, **of_engine},
        }
        fields["patch_request"] = {"bundles": []}
        fields.update(model={"deployments": {name: {"stamp": "m"}}}, deployments={name: deployment})
        fields["files"] = {str(path): {"text": text, "mode": 0o644, "used_by": [name]} for path, text in texts.items()}
        made = Release.new({**fields, "secrets": {name: {"VLLM_API_KEY": key, **secrets}}})
        made.save()
        return made

    def install(self, wanted):
        """As a switch does, which then prunes the release that this one replaces."""
        before = HostState.load().installed
        stamps.note_waiting(wanted)
        unit_files.install(HostState.load(), wanted)
        if before:
            (release.FOLDER / f"{before}.json").unlink()

    def start(self):
        self.invocation += 1
        stamps.record_start(HostState.load().installed_release(), "chat", str(self.invocation))

    def stage(self, wanted):
        return staging.stage(wanted, b"", restart=(), take_over=False, check=True)["release"]


@pytest.fixture
def host(tmp_path, monkeypatch):
    places = [(state, "PATH"), (release, "FOLDER"), (stamps, "FOLDER"), (paths, "UNITS"), (paths, "KEY_CHECK")]
    for number, (module, name) in enumerate([*places, (layout, "PATCH_STATE")]):
        monkeypatch.setattr(module, name, tmp_path / str(number))
    made = Host()
    monkeypatch.setattr(systemd, "show", made.show)
    monkeypatch.setattr(systemd, "systemctl", lambda *_, **__: "")
    monkeypatch.setattr(takeover, "servers_in_the_way", lambda *_, **__: [])
    # The tests need not run as root, who would own the files.
    monkeypatch.setattr(unit_files, "_difference", lambda path, file: unit_files.text_on_disk(path) != file["text"])
    made.install(made.release())
    made.start()
    return made


@pytest.mark.parametrize("ours", [{"template": "# new"}, {"helper": "# new"}, {"template": "# new", "probes": [1]}])
def test_our_own_change_waits_for_the_next_restart(host, ours):
    newer = host.release(**ours)
    assert (host.stage(newer)["stops"], host.stage(newer)["changes_units"]) == ([], False)
    host.install(newer)
    assert (host.stage(newer)["stops"], stamps.is_waiting(newer, "chat")) == ([], True)
    newest = host.release(template="# newest")
    host.install(newest)
    assert (host.stage(newest)["stops"], stamps.is_waiting(newest, "chat")) == ([], True)
    host.start()
    assert (host.stage(newest)["stops"], stamps.is_waiting(newest, "chat")) == ([], False)


@pytest.mark.parametrize("already_waiting", [False, True])
@pytest.mark.parametrize("theirs", [{"flag": "--seed"}, {"user": "other"}, {"key": "new"}, {"a_later_setting": 1}])
def test_a_users_change_does_not_hide_behind_ours(host, theirs, already_waiting):
    if already_waiting:
        host.install(host.release(template="# new"))
    staged = host.stage(host.release(template="# newer", **theirs))
    assert (staged["stops"], staged["changes_units"]) == (["chat"], True)


@pytest.mark.parametrize(("value", "stops"), [("same", []), ("other", ["chat"])])
def test_a_secret_that_leaves_an_older_unit_restarts_its_server_only_with_a_new_value(host, value, stops):
    host.install(host.release(template="Environment=PGPASSWORD=same", env={"A": "1", "PGPASSWORD": "same"}))
    host.start()
    assert host.stage(host.release(env={"A": "1"}, secrets={"PGPASSWORD": value}))["stops"] == stops


@pytest.mark.parametrize(
    ("value", "secrets", "stops"),
    [
        ("the image's", {}, []),
        ("the image's", {"PGPASSWORD": "the image's"}, []),
        ("the image's", {"PGPASSWORD": "the inventory's"}, ["chat"]),
        ("the inventory's", {}, ["chat"]),
    ],
)
def test_an_images_own_secret_leaves_an_older_unit_without_a_restart(host, value, secrets, stops):
    older = {"env": {"PGPASSWORD": value}, "engine": {"container": {"env": {"PGPASSWORD": "the image's"}}}}
    host.install(host.release(template=f"--env=PGPASSWORD={value}", **older))
    host.start()
    assert host.stage(host.release(env={}, secrets=secrets, engine={"container": {"env": {}}}))["stops"] == stops


def test_a_server_that_started_from_an_edited_unit_does_not_wait(host):
    newer = host.release(template="# new")
    host.install(newer)
    paths.unit_file("chat").write_text("edited")
    host.start()
    assert host.stage(newer)["stops"] == ["chat"]
    staged = host.stage(host.release(template="# newer"))
    assert (staged["stops"], staged["changes_units"]) == (["chat"], True)


def test_a_part_of_the_stamp_that_an_older_guard_did_not_note_restarts_nothing(host, monkeypatch):
    stamp, current = stamps._stamp, host.release()
    monkeypatch.setattr(stamps, "_stamp", lambda *arguments: {**stamp(*arguments), "later": "a"})
    assert host.stage(current)["stops"] == []
    host.start()
    monkeypatch.setattr(stamps, "_stamp", lambda *arguments: {**stamp(*arguments), "later": "b"})
    assert host.stage(current)["stops"] == ["chat"]


def test_a_stamp_without_one_of_the_first_parts_proves_nothing(host):
    path = stamps.FOLDER / "chat.json"
    stored = json.loads(path.read_text())
    del stored["stamp"]["model"]
    path.write_text(json.dumps(stored))
    assert host.stage(host.release())["stops"] == ["chat"]


@pytest.mark.parametrize(
    ("wanted", "findings", "code_changed"),
    [
        ({}, [], False),
        ({"fingerprint": "two"}, [], True),
        ({"fingerprint": "two", "address": "other"}, ["the host's address"], False),
        ({"fingerprint": "two", "hashes": {"serve": "b"}}, ["the serve_* variables or their files"], False),
    ],
)
def test_a_newer_inferfleet_alone_is_no_finding(host, monkeypatch, wanted, findings, code_changed):
    monkeypatch.setattr(survey, "disk_findings", lambda *_: [])
    monkeypatch.setattr(survey, "contents", lambda *_: {})
    monkeypatch.setattr(survey.live, "examine", lambda *_: survey.live.Server(True, True))
    found = survey.survey({**IDENTITY, **wanted})
    assert ([one["subject"] for one in found["findings"]], found["code_changed"]) == (findings, code_changed)


def test_a_deployment_may_be_named_driver_unless_the_drivers_unit_is_there(host):
    named = host.release(name="driver")
    assert "driver" in host.stage(named)["stops"]
    paths.unit_file("driver").write_text("[Service]\nType=oneshot\n")
    with pytest.raises(InputError, match="loads this host's driver"):
        host.stage(named)


def test_an_engine_of_a_later_kind_is_refused_by_name(host):
    later = dataclasses.replace(host.release(), engine={"kind": "later"})
    with pytest.raises(engine.FleetError, match="of the kind later"):
        later.processes("chat")


@pytest.fixture
def guarded(host, monkeypatch):
    """Its unit names the guard, by which inferfleet knows its own."""
    made = host.release(template="ExecStartPre=tool guard chat 1")
    host.install(made)
    host.start()
    monkeypatch.setattr(patch, "applied_request", lambda _: Request([]).digest)
    return made


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_lost_host_record_is_read_from_the_disk(host, guarded, damage):
    for only_staged in ({"flag": "--seed"}, {"built": "anew"}):
        host.release(template="ExecStartPre=tool guard chat 1", **only_staged)
    DAMAGES[damage](state.PATH)
    assert (HostState.load().installed, HostState.load().current) == (guarded.id, guarded.id)
    assert host.stage(guarded)["stops"] == []
    HostState.load().save()
    assert json.loads(state.PATH.read_text())["installed"] == guarded.id


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_server_without_its_release_record_is_not_taken_for_a_new_host(host, guarded, damage):
    DAMAGES[damage](release.FOLDER / f"{guarded.id}.json")
    found = survey.survey(IDENTITY)
    assert (found["converged"], found["unrecorded"]) == (False, {"chat": True})
    assert host.stage(guarded)["stops"] == []
    assert host.stage(host.release(name="other"))["stops"] == ["chat", "other"]


def test_staging_knows_the_current_release_without_its_record(host, guarded):
    dataclasses.replace(HostState.load(), current=guarded.id).save()
    (release.FOLDER / f"{guarded.id}.json").unlink()
    assert [host.stage(one)["is_current"] for one in (guarded, host.release(flag="--seed"))] == [True, False]


@pytest.mark.parametrize("first_guard", [False, True])
def test_a_bundle_that_changes_no_file_comes_and_goes_without_a_restart(host, tmp_path, monkeypatch, first_guard):
    engine_files = Installs(tmp_path.resolve(), layout.PATCH_STATE)
    site = str(engine_files.first.parent)
    engine_files.services = [{"python": sys.executable, "env": {"PYTHONPATH": site}, "cwd": "/", "user": None}]
    real = engine_files.copy("vllm/config.py", "LIMIT = 2\n")
    idle = engine_files.copy("vllm/ops/attention.py", SOURCES["ops/attention.py"])
    engine_files.apply(real, idle)
    with monkeypatch.context() as older:
        if first_guard:
            older.setattr(stamps, "_stamp_of_patches", stamps._first_stamp_of_patches)
        host.start()
    for steps in ([real], [real, idle]):
        assert host.stage(host.release())["stops"] == []
        stamps.renew(HostState.load().installed_release())
        engine_files.apply(*steps)
    assert host.stage(host.release())["stops"] == []
    engine_files.apply(idle)
    assert host.stage(host.release())["stops"] == ["chat"]


def test_a_server_that_started_on_an_edited_engine_restarts_once_the_edit_is_taken_back(host, monkeypatch):
    current, drift = host.release(), ["hook.pth: was added"]
    monkeypatch.setattr(engine, "findings", lambda _: drift)
    stamps.record_start(current, "chat", str(host.invocation), stamps.engine_drift(current))
    assert host.stage(current)["stops"] == []
    drift.clear()
    assert host.stage(current)["stops"] == ["chat"]
