"""What the roles and plugins say of themselves agrees with what they do."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pydantic_core import to_jsonable_python

from inferfleet.controller.base import zipapp
from inferfleet.controller.release.desired import ALL_SETTINGS

PROJECT = Path(__file__).parents[2]


def ansible(program, *arguments):
    command = [str(Path(sys.executable).with_name(program)), *arguments]
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return subprocess.run(command, cwd=PROJECT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def options_of(role):
    entry_points = yaml.safe_load((PROJECT / "roles" / role / "meta/argument_specs.yml").read_text())["argument_specs"]
    return {name: option for entry in entry_points.values() for name, option in entry.get("options", {}).items()}


@pytest.mark.parametrize("role", ALL_SETTINGS)
def test_each_variable_is_in_its_roles_argument_spec_with_its_default(role):
    options = options_of(role)
    for field, definition in ALL_SETTINGS[role].model_fields.items():
        default = to_jsonable_python(definition.get_default(call_default_factory=True))
        assert options[f"{role}_{field}"].get("default") == default, field


def test_every_role_has_argument_specs():
    assert [role.name for role in PROJECT.glob("roles/*") if not (role / "meta/argument_specs.yml").exists()] == []


def test_the_example_inventory_is_valid():
    run = ansible("ansible-playbook", "playbooks/parts/check_inventory.yml")
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_zipapp_runs_alone(tmp_path):
    (tmp_path / "tool.pyz").write_bytes(zipapp.build())
    run = subprocess.run([sys.executable, "-I", "-S", tmp_path / "tool.pyz", "capture", "-h"], capture_output=True)
    assert (run.returncode, b"NEW_BUNDLE" in run.stdout) == (0, True)
