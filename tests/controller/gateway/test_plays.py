"""The tasks around a gateway, under real Ansible. Every module is replaced, so no host is contacted."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

PROJECT = Path(__file__).parents[3]
HOSTS = ["gpu1.invalid", "gpu2.invalid", "gpu3.invalid"]
GATEWAYS = ["old.invalid", "new.invalid"]
ENTRY = {"address": "127.0.0.1", "endpoints": {"main": {"port": 8000, "models": ["m"]}}}
# Notes its call, and gives the answer that the inventory holds for it.
ACTION = """
import json
from ansible.plugins.action import ActionBase
from inferfleet.controller.base.variables import plain

class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        host, name = self._task.delegate_to or task_vars["inventory_hostname"], self._task.action
        # One write, since the forks of all hosts append to this file at once.
        with open(task_vars["calls"], "ab", buffering=0) as calls:
            calls.write(json.dumps([host, name, plain(self._task.args), self._task.check_mode]).encode() + b"\\n")
        return plain(task_vars["hostvars"][host]["answer_" + name])
"""


def role(name, entry="main"):
    return {"import_role": {"name": name, "tasks_from": entry, "rolespec_validate": False}}


class Fleet:
    """Three converged hosts, and two gateways that route to them."""

    def __init__(self, folder):
        self.folder = folder
        gateway = {"address": "127.0.0.1", "port": 8080, "forget": [], "keyed": False, "tls": None}
        self.hosts = {
            name: {
                "answer_inferfleet_desired": {"identity": {}, "fleet": ENTRY, "rollout": {"away": False}},
                "answer_inferfleet_survey": {"converged": True, "current": ENTRY, "switch": {}},
            }
            for name in HOSTS
        }
        self.gateways = {
            name: {
                "answer_inferfleet_desired": {"gateway": {**gateway, "max_request_mib": 1, "max_connections": 9}},
                "answer_inferfleet_gateway_setup": {"installed": True, "hosts": HOSTS, "findings": []},
                "answer_inferfleet_gateway": {"unrouted": [], "findings": []},
            }
            for name in GATEWAYS
        }

    def run(self, plays, *options):
        """Ansible's outcome, and the calls after the inventory's check."""
        calls, actions = self.folder / "calls", self.folder / "actions"
        actions.mkdir()
        for name in ("desired", "survey", "gateway", "gateway_setup"):
            (actions / f"inferfleet_{name}.py").write_text(ACTION)
        groups = {"inference": {"hosts": self.hosts}, "gateways": {"hosts": self.gateways}}
        (self.folder / "hosts.yml").write_text(yaml.safe_dump({**groups, "all": {"vars": {"calls": str(calls)}}}))
        check = {"inferfleet_desired": None, "register": "inferfleet_desired"}
        plays = [{"hosts": "all", "tags": ["always"], "tasks": [check]}, *plays]
        (self.folder / "plays.yml").write_text(yaml.safe_dump([{**play, "gather_facts": False} for play in plays]))
        outcome = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), "-i", "hosts.yml", "plays.yml", *options],
            cwd=self.folder,
            env={**os.environ, "ANSIBLE_CONFIG": str(PROJECT / "ansible.cfg"), "ANSIBLE_ACTION_PLUGINS": str(actions)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        print(outcome.stdout, outcome.stderr)
        made = [json.loads(line) for line in calls.read_text().splitlines()]
        return outcome, [call for call in made if call[1] != "inferfleet_desired"]


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


GATEWAY_PLAY = {"hosts": "gateways", "tags": ["gateway"], "tasks": [role("gateway"), role("rollout", "introduce")]}


def test_an_unchanged_run_calls_a_gateway_twice_and_keeps_only_an_unrouted_host(fleet):
    fleet.gateways["new.invalid"]["answer_inferfleet_gateway"]["unrouted"] = ["gpu2.invalid"]
    unrouted = {"debug": {"msg": "{{ inventory_hostname }} lacks {{ __rollout_unrouted | join }}."}}
    tasks = [role("rollout", "survey"), {**unrouted, "when": "__rollout_unrouted | length > 0"}]
    outcome, calls = fleet.run([GATEWAY_PLAY, {"hosts": "inference", "tasks": tasks}])
    assert outcome.returncode == 0
    assert (outcome.stdout.count(" lacks "), "gpu2.invalid lacks new.invalid." in outcome.stdout) == (1, True)
    for gateway in GATEWAYS:
        assert [name for host, name, *_ in calls if host == gateway] == [
            "inferfleet_gateway_setup",
            "inferfleet_gateway",
        ]


@pytest.mark.parametrize(
    ("options", "introduced"),
    [(["--limit", "gateways,gpu2.invalid"], HOSTS[2:]), (["--tags", "gateway"], HOSTS[1:])],
)
def test_a_new_gateway_learns_of_the_hosts_that_the_run_leaves_out(fleet, options, introduced):
    fleet.gateways["new.invalid"]["answer_inferfleet_gateway_setup"]["hosts"] = HOSTS[:1]
    outcome, calls = fleet.run([GATEWAY_PLAY], *options)
    assert outcome.returncode == 0
    told = [(host, arguments["hosts"]) for host, name, arguments, _ in calls if name == "inferfleet_gateway"]
    assert told == [("new.invalid", dict.fromkeys(introduced, ENTRY))]


def test_verifying_fails_each_wrong_gateway_and_changes_none(fleet):
    fleet.gateways["old.invalid"]["answer_inferfleet_gateway_setup"]["findings"] = ["HAProxy is not running"]
    fleet.gateways["new.invalid"]["answer_inferfleet_gateway"]["findings"] = ["no route"]
    fleet.gateways["sound.invalid"] = Fleet(None).gateways["new.invalid"]
    fleet.hosts["gpu3.invalid"]["serve_deployments"] = {"other": {"model": "/models/other", "port": 8001}}
    play = {"hosts": "gateways", "tasks": [role("gateway", "verify")]}
    outcome, calls = fleet.run([play], "--limit", "!gpu3.invalid")
    failures = re.findall(r"fatal: \[(.*)\].*\n.*changed.*\n +msg: (?:\|-\n +)?(.*)", outcome.stdout)
    assert sorted(failures) == [("new.invalid", "no route"), ("old.invalid", "HAProxy is not running")]
    assert {check for *_, check in calls} == {True}
    outside = {"address": "gpu3.invalid", "endpoints": {"other": {"port": 8001, "models": ["other"]}}}
    asked = {
        "state": "verified",
        "down": [],
        "away": [],
        "hosts": {**dict.fromkeys(HOSTS, ENTRY), "gpu3.invalid": outside},
    }
    assert ["sound.invalid", "inferfleet_gateway", asked, True] in calls
