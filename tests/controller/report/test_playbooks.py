"""Real runs that reach no host: the only port that they try is one that this test holds closed."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from lab.fleet import Run

from inferfleet.controller.base.project import ROOT

DEPLOYMENT = {"model": "/models/a", "args": {"served-model-name": "千问"}}


@pytest.fixture
def play(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))

        def play(playbook, hosts, *arguments, gateways=None, **env):
            common = {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1], "engine_python": "/python"}
            common |= {"ansible_ssh_common_args": "-F /dev/null", "serve_deployments": {"chat": DEPLOYMENT}}
            groups = {"inference": {"children": {"nodes": {"hosts": hosts}}}, "gateways": {"hosts": gateways or {}}}
            inventory = tmp_path / "my inventory/hosts.yml"
            inventory.parent.mkdir(exist_ok=True)
            inventory.write_text(yaml.safe_dump({**groups, "all": {"vars": common}}))
            done = subprocess.run(
                [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, playbook, *arguments],
                cwd=ROOT,
                env={name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")} | env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            print(done.stdout)
            return Run(done.returncode, done.stdout)

        yield play


def test_a_run_that_loses_every_host_ends_with_the_table(play):
    run = play("site.yml", {"a": {}, "b": {}})
    assert (run.status, run.states) == (4, {"a": "unreachable", "b": "unreachable"})
    assert (run.output.startswith("[ERROR]: a, b: Failed to connect"), run.text.count("Connection refused")) == (
        True,
        1,
    )


def test_with_another_callback_the_table_follows_the_recap_and_has_the_causes(play):
    run = play("site.yml", {"a": {}, "b": {}}, ANSIBLE_STDOUT_CALLBACK="minimal")
    assert (run.text.count("FLEET *"), run.text.partition("FLEET")[2].count("Connection refused")) == (1, 2)


def test_verbose_runs_and_a_users_own_plays_have_the_usual_output(play, tmp_path):
    run = play("site.yml", {"a": {}}, "-v")
    assert ("TASK [rollout : Survey the host]" in run.text, run.text.count("FLEET *")) == (True, 1)
    own = tmp_path / "own.yml"
    own.write_text("- {name: Mine, hosts: all, gather_facts: false, tasks: [{name: Greet, debug: }]}")
    assert "TASK [Greet]" in play(own, {"a": {}}).text


def test_the_table_groups_a_large_fleet(play):
    hosts = {f"n{number:03}": {"rollout_away": number > 1} for number in range(24)}
    run = play("site.yml", hosts)
    assert run.states == {"n002 and 21 more": "away", "n000 and 1 more": "unreachable"}
    assert ("On n000, n001." in run.text, "22 away, 2 unreachable" in run.text) == (True, True)


def test_a_wrong_inventory_ends_with_the_table(play):
    run = play("playbooks/verify.yml", {"a": {}, "b": {"serve_metrics_folder": "/etc/metrics"}})
    assert run.states == {"a": "skipped", "b": "failed"}
    assert "serve_metrics_folder: give an absolute path outside" in run.text.partition("FLEET")[0]


def test_a_report_of_hosts_that_are_all_unreachable(play, tmp_path):
    run = play("playbooks/report.yml", {"a": {}}, gateways={"g": {}})
    report = json.loads((tmp_path / "build/report/fleet.json").read_text())
    assert (run.status, run.states) == (0, {})
    assert [(host["group"], host["state"]) for host in report["hosts"]] == [
        ("nodes", "unreachable"),
        ("gateways", "unreachable"),
    ]
    assert "千问" in (tmp_path / "build/report/fleet.html").read_text()


def test_targets_cover_the_hosts_outside_a_limit(play, tmp_path):
    secure = {"chat": {"model": "/models/a", "port": 8443, "args": {"ssl_certfile": "/a.pem"}}}
    hosts = {"a": {}, "b": {"serve_address": "2001:db8::1", "serve_deployments": secure, "serve_metrics_folder": ""}}
    gateways = {"g": {"ansible_host": "g.invalid", "gateway_tls_certificate": "a.pem", "gateway_tls_key": "a.pem"}}
    assert play("playbooks/monitoring.yml", hosts, "-l", "a", gateways=gateways).status == 0
    files = {path.stem: json.loads(path.read_text()) for path in (tmp_path / "build/monitoring").glob("*.json")}
    found = {
        name: [(one["labels"]["host"], *one["targets"], one["labels"].get("__scheme__")) for one in targets]
        for name, targets in files.items()
    }
    assert found == {
        "engines": [("a", "127.0.0.1:8000", None), ("b", "[2001:db8::1]:8443", "https")],
        "gateways": [("g", "g.invalid:8080", "https")],
        "nodes": [("a", "127.0.0.1:9100", None)],
    }
    assert files["engines"][0]["labels"]["model"] == "千问"


def test_a_misspelt_age_prunes_nothing(play, tmp_path):
    old = tmp_path / "cache/files" / ("0" * 64)
    old.parent.mkdir(parents=True)
    old.touch()
    os.utime(old, (0, 0))
    run = play("playbooks/prune.yml", {"a": {}}, "-e", "prune_keep_day=99999", INFERFLEET_CACHE=str(tmp_path / "cache"))
    assert (run.status, old.exists(), "Did you mean prune_keep_days?" in run.text) == (2, True, True)
    play("playbooks/prune.yml", {"a": {}}, "-e", "prune_keep_days=9", INFERFLEET_CACHE=str(tmp_path / "cache"))
    assert not old.exists()
