"""Waivers in the inventory."""

import re
from pathlib import Path

import pytest

from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release.desired import desired_state
from inferfleet.host.base.errors import InputError
from inferfleet.host.preflight import checks, failures

PROJECT = Path(__file__).parents[3]


def desired(**values):
    variables = Variables.of({"inventory_hostname": "a", "engine_python": "/usr/bin/python3", **values})
    return desired_state(variables, Context((PROJECT,)), {})


def test_a_waiver_is_no_new_release():
    waived = desired(preflight_waive="memory_fit,not_checked", preflight_timeout=5)
    assert waived["preflight"] == {"waive": ["memory_fit", "not_checked"], "timeout": 5}
    assert waived["identity"]["inputs"] == desired()["identity"]["inputs"]


def test_an_unknown_name_is_an_error():
    with pytest.raises(InputError, match=r"preflight_waive.0: no check is named 'memory-fit'. Did you mean memory_fit"):
        desired(preflight_waive=["memory-fit"])


def test_every_check_can_be_waived_and_is_in_the_manual():
    sources = "".join(path.read_text() for path in Path(checks.__file__).parent.glob("*.py"))
    used = {*re.findall(r'Objection\(\s*"(\w+)"', sources), *(rule[0] for rule in failures.RULES)}
    assert used | {check for check, _ in failures.STEPS.values()} == set(checks.NAMES)
    manual = (PROJECT / "docs/troubleshooting.md").read_text()
    assert [name for name in checks.NAMES if f"`{name}`" not in manual] == []
