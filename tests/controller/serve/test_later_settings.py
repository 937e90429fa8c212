"""A setting that a later inferfleet adds makes no new release until somebody sets it."""

import pytest

from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release import desired
from inferfleet.controller.settings.engine import Platform
from inferfleet.controller.settings.model import HubModel
from inferfleet.controller.settings.probe import Probe
from inferfleet.controller.settings.span import Span


def with_a_later_field(model):
    class Later(model):
        later: int = 5

    return Later


@pytest.mark.parametrize("role", ["accelerator", "driver"])
def test_a_roles_new_variable_enters_the_hashes_only_when_it_is_set(role, monkeypatch, tmp_path):
    def identity(**values):
        variables = Variables.of({"inventory_hostname": "a", "engine_python": "/usr/bin/python3", **values})
        return desired.desired_state(variables, Context((tmp_path,)), {})["identity"]

    before = identity()
    monkeypatch.setitem(desired.ALL_SETTINGS, role, with_a_later_field(desired.ALL_SETTINGS[role]))
    assert identity() == identity(**{f"{role}_later": 5}) == before
    assert identity(**{f"{role}_later": 6})["inputs"] != before["inputs"]


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (Probe, {"prompt": "Hello"}),
        (Span, {"hosts": ["a", "b"]}),
        (HubModel, {"hub": "org/name", "revision": "main"}),
        (Platform, {"python": "3.10", "machine": "x86_64", "glibc": "2.31"}),
    ],
)
def test_so_does_a_new_key_inside_a_variable(model, values):
    later, before = with_a_later_field(model), model(**values).model_dump()
    assert later(**values).model_dump() == before
    assert later(**values, later=6).model_dump() == {**before, "later": 6}
