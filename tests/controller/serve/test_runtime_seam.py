"""A third runtime needs an entry in the table, and no change to any caller."""

import re

import pytest

from inferfleet.controller.base import project
from inferfleet.controller.base.schema import Context
from inferfleet.controller.release import units
from inferfleet.controller.settings import serve
from inferfleet.host.base.errors import Finding
from inferfleet.host.engine import api
from inferfleet.host.serve import paths, plan, state
from inferfleet.host.serve.release import Release

RECORD = {"kind": "boxed", "stamp": "a"}


class Boxed:
    """An engine with no interpreter on the host."""

    def call(self, record, function, *arguments):
        return {"vllm": True, "serve_command": True}

    def launch(self, record, name, server):
        return {"command": ["box", name, *server["command"]], "env": {"BOX": "1"}, "directives": {"Delegate": "yes"}}

    def processes(self, record, unit):
        return [len(unit)]

    def findings(self, record):
        return [Finding("engine", "the box", "is gone")]


@pytest.fixture
def boxed(monkeypatch, tmp_path):
    monkeypatch.setitem(api.RUNTIMES, "boxed", Boxed())
    monkeypatch.setattr(state, "PATH", tmp_path / "host.json")


def test_the_unit_runs_what_the_runtime_makes_of_the_server(boxed, tmp_path):
    section = serve.Settings(deployments={"chat": {"model": "/m"}}).compile(Context((tmp_path,)))
    engine = {"python": "/box/python", "pythonpath": [], "env": {}, "present": True, "record": RECORD}
    planned = plan.plan(section, {"cards": [], "env": {}, "visible_devices": []}, engine, {"chat": "/m"})
    files = units.release_files(planned, {"chat": {}}, project.ROOT / "roles/serve/templates")
    unit = files[str(paths.unit_file("chat"))]["text"]
    assert '"box" "chat" "/box/python" "-m"' in unit
    assert re.findall("^(?:Environment|Delegate)=.*", unit, re.MULTILINE) == ['Environment="BOX=1"', "Delegate=yes"]


def test_the_survey_asks_the_runtime(boxed):
    release = Release("a", {}, "cpu", {}, RECORD, {}, {}, {}, {}, {})
    assert release.processes("chat") == [len("inferfleet-chat.service")]
    assert [finding.subject for finding in api.findings(release.engine)] == ["the box"]


@pytest.mark.parametrize(
    ("python", "root", "kind"),
    [
        ("/usr/bin/python3", None, "adopted"),
        ("/usr/bin/python3", "/opt/inferfleet/engines/1-a", "adopted"),
        ("/opt/inferfleet/engines/1-a/bin/python", "/opt/inferfleet/engines/1-a", "venv"),
    ],
)
def test_a_record_without_a_kind_gets_it_from_its_paths(python, root, kind):
    assert api.runtime_of({"python": python, "root": root}) is api.RUNTIMES[kind]
