"""`inferfleet diagnose`, and a user's own rules."""

import gzip
import json

import pytest
from click.testing import CliRunner

from inferfleet.cli import main
from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.diagnosis import text
from inferfleet.controller.release import desired
from inferfleet.host.base.errors import InputError

FULL = "OSError: [Errno 28] No space left on device: '/scratch/模型'\n"
RULES = """\
rules:
  - kind: scratch_full
    match: "No space left on device: '/scratch/(?P<name>模型)"
    cause: 磁盘已满 ({{ name }})
    fix: Clean up for {{ deployment }}.
"""


def diagnose(*arguments, log=FULL):
    return CliRunner().invoke(main, ["diagnose", *map(str, arguments)], input=log)


def test_a_finding_exits_1_with_its_four_parts(tmp_path):
    (tmp_path / "a b.log").write_text(FULL)
    run = diagnose(tmp_path / "a b.log", "--vendor", "amd", "--json")
    (finding,) = json.loads(run.stdout)["findings"]
    assert (run.exit_code, list(finding), finding["kind"]) == (1, ["kind", "cause", "fix", "evidence"], "disk_full")


def test_a_healthy_log_exits_0():
    run = diagnose("-", log="Application startup complete.\n")
    assert (run.exit_code, run.stdout) == (0, "No failure in this log.\n")


@pytest.mark.parametrize("log", ["", "\n", "-- No entries --\n"])
def test_an_empty_log_is_not_called_healthy(log):
    run = diagnose("-", log=log)
    assert (run.exit_code, "is empty" in run.stderr) == (2, True)


def test_bad_input_exits_2(tmp_path, monkeypatch):
    assert diagnose(tmp_path / "absent").exit_code == diagnose("-", "--vendor", "acme").exit_code == 2
    run = diagnose("-", log=gzip.compress(FULL.encode()))
    assert (run.exit_code, "compressed" in run.stderr) == (2, True)
    monkeypatch.setattr(text, "MAX_LOG_BYTES", 10)
    assert "is larger than" in diagnose("-").stderr


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_users_rule_goes_before_ours(tmp_path, encoding, newline):
    (tmp_path / "rules.yml").write_text(RULES, encoding=encoding, newline=newline)
    lines = diagnose("-", "--rules", tmp_path / "rules.yml").stdout.splitlines()
    assert lines[:2] == ["scratch_full: 磁盘已满 (模型)", "  Fix: Clean up for serve_deployments.NAME."]


def test_a_user_can_call_a_line_harmless(tmp_path):
    (tmp_path / "rules.yml").write_text("harmless: [{match: /scratch/}]")
    assert diagnose("-", "--rules", tmp_path / "rules.yml").exit_code == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("rules: [", "is not valid YAML"),
        ("- kind: a", "must be a mapping"),
        (RULES.replace("fix:", "fox:"), "rules.0.fix: Field required"),
        (RULES.replace("No space", "(?=No) space"), "no look-around"),
        (RULES.replace("No space", "|No space"), "matches an empty line"),
        (RULES.replace("name }}", "name }"), "not a Jinja template"),
        (RULES.replace("{{ name }}", "{{ name | shout }}"), "cannot be filled in"),
        (RULES + "    vendors: acme\n", "acme is none of"),
    ],
)
def test_a_bad_rule_is_named(tmp_path, content, message):
    (tmp_path / "rules.yml").write_text(content)
    run = diagnose("-", "--rules", tmp_path / "rules.yml")
    assert (run.exit_code, message in run.stderr) == (2, True)


def test_the_inventorys_rules_are_checked_but_make_no_new_release(tmp_path):
    def identity(**variables):
        variables |= {"engine_python": "/usr/bin/python3", "inventory_hostname": "node"}
        return desired.desired_state(Variables.of(variables), Context((tmp_path,)), {})["identity"]

    (tmp_path / "rules.yml").write_text(RULES)
    assert identity(diagnose_rules=["rules.yml"]) == identity()
    (tmp_path / "rules.yml").write_text("rules: 3")
    with pytest.raises(InputError, match=r"rules\.yml: rules"):
        identity(diagnose_rules=["rules.yml"])
