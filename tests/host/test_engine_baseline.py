"""An adopted engine's files, with a real interpreter."""

import sys

import pytest
from host.damage import DAMAGES, files_in
from host.patching.kit import SOURCES, Host, install, write

from inferfleet.host.base import layout, trust
from inferfleet.host.base.errors import FleetError
from inferfleet.host.engine import api, baseline
from inferfleet.host.engine.runtime import Request
from inferfleet.host.patch import api as patch


@pytest.fixture
def host(tmp_path, monkeypatch):
    made = Host(tmp_path.resolve())
    install(made.first.parent, "2.4.0", package="torch")
    monkeypatch.setattr(layout, "PATCH_STATE", made.state)
    monkeypatch.setattr(baseline, "FOLDER", tmp_path / "baselines")
    monkeypatch.setattr(trust, "python_runner", lambda *_: None)
    return made


def adopt(host, **options):
    request = Request(sys.executable, True, None, {}, [str(host.first.parent)], "no-such-user", False, **options)
    return api.converge(request, None, check_mode=False)["release"]["record"]


CHANGES = {
    "vllm/config.py: was edited": lambda site: write(site, {"vllm/config.py": "LIMIT = 9\n"}),
    "vllm/config.py: has gone missing": lambda site: (site / "vllm/config.py").unlink(),
    "vllm/config.so: was added": lambda site: write(site, {"vllm/config.so": "x"}),
    "torch/config.py: was edited": lambda site: write(site, {"torch/config.py": "LIMIT = 9\n"}),
    "sitecustomize.py: was added": lambda site: write(site, {"sitecustomize.py": ""}),
    "hook.pth: was added": lambda site: write(site, {"hook.pth": "import os\n"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_found_and_refused_until_it_is_accepted(host, change):
    before = adopt(host)
    assert (api.findings(before), adopt(host, accept_changes=True)) == ([], before)
    CHANGES[change](host.first.parent)
    (finding,) = api.findings(before)
    assert change in str(finding)
    with pytest.raises(FleetError, match="engine_accept_changes=true"):
        adopt(host)
    accepted = adopt(host, accept_changes=True)
    assert (api.findings(accepted), adopt(host)) == ([], accepted)
    assert api.stamp(accepted) != api.stamp(before)
    assert "yet to restart" in str(api.findings(before)[0])


def test_what_differs_from_record_on_arrival_is_the_baseline(host):
    write(host.first, {"config.py": "LIMIT = 'the vendor'\n"})
    record = adopt(host)
    write(host.first, {"engine.log": "", "config.py": "LIMIT = 'the vendor'\n"})
    assert api.findings(record) == []
    write(host.first, SOURCES)
    assert api.findings(record) == []


@pytest.mark.parametrize("patched_first", [False, True])
def test_patching_and_reverting_are_no_change(host, patched_first):
    write(host.first, {"config.py": "LIMIT = 'the vendor'\n"})
    steps = [host.copy("vllm/config.py", "A = 1\n"), host.copy("vllm/new.py", ""), host.remove("vllm/ops/attention.py")]
    if patched_first:
        host.apply(*steps)
    record = adopt(host)
    host.apply(*steps)
    assert api.findings(record) == []
    patch.revert(host.state)
    assert api.findings(record) == []


def test_an_installer_renews_only_its_own_packages_baseline(host):
    adopt(host)
    install(host.first.parent, "0.7.0", {**SOURCES, "config.py": "LIMIT = 7\n"})
    assert api.findings(adopt(host)) == []
    write(host.first, {"config.py": "LIMIT = 8\n"})
    install(host.first.parent, "2.5.0", package="torch")
    with pytest.raises(FleetError, match=r"vllm/config\.py: was edited"):
        adopt(host)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_lost_baseline_is_found_unless_the_release_never_had_one(host, damage):
    record = adopt(host)
    DAMAGES[damage](*files_in(baseline.FOLDER))
    assert [finding.kind for finding in api.findings(record)] == [baseline.LOST]
    del record["accepted"]
    assert api.findings(record) == []


def test_an_upgrade_that_drops_a_patched_file_leaves_no_trace_in_the_baseline(host):
    adopt(host)
    host.apply(host.copy("vllm/ops/attention.py", "A = 1\n"))
    install(host.first.parent, "0.7.0", {"__init__.py": ""})
    record = adopt(host)
    host.apply()
    assert api.findings(record) == []
