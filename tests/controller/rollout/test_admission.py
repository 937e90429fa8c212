"""Which hosts a run skips, and which it refuses."""

import runpy

import pytest

from inferfleet.controller.base.project import ROOT
from inferfleet.controller.rollout.admission import refusals
from inferfleet.controller.rollout.member import Member
from inferfleet.controller.rollout.planning import event_of
from inferfleet.controller.rollout.progress import needs_nothing

CURRENT = {"converged": True, "code_changed": False, "current": {"id": "a"}}
MEMBER = {**CURRENT, "current": {"span": {"hosts": ["head", "node"]}}}
SURVEY = {"switch": {}, "installed": {}, "current": {"id": "a"}, "hand_started": []}


@pytest.mark.parametrize(
    ("surveys", "unrouted", "skipped"),
    [
        ({"node": CURRENT}, [], True),
        ({"node": CURRENT}, ["gateway"], False),
        ({"node": {**CURRENT, "converged": False}}, [], False),
        ({"node": {**CURRENT, "code_changed": True}}, [], False),
        ({"node": MEMBER, "head": MEMBER}, [], True),
        ({"node": MEMBER, "head": {**MEMBER, "code_changed": True}}, [], False),
        ({"node": MEMBER, "head": {"unreachable": True}}, [], False),
        ({"node": MEMBER}, [], False),
    ],
)
def test_a_host_is_skipped_only_with_its_whole_group(surveys, unrouted, skipped):
    assert needs_nothing("node", surveys.get, unrouted) is skipped


def test_a_member_that_has_left_the_inventory_is_work_to_do():
    needs = runpy.run_path(ROOT / "filter_plugins/inferfleet_filters.py")["needs_nothing"]
    assert needs(MEMBER, "node", {"head": {"rollout_survey": MEMBER}}, [])
    assert not needs(MEMBER, "node", {}, [])


@pytest.mark.parametrize(
    ("survey", "patches_only", "known", "cause"),
    [
        ({"current": {}}, False, {"upgrade_only": True}, "no release to upgrade"),
        ({"hand_started": [7, 8]}, False, {"driver_pending": True}, "(process 7, 8)"),
        ({}, True, {"driver_pending": True}, "driver would change too"),
        ({}, True, {"staged": {"changes_units": True}}, "units would change too"),
    ],
)
def test_what_staging_finds_can_refuse_a_host(survey, patches_only, known, cause):
    survey, desired = {**SURVEY, **survey}, {"rollout": {"patches_only": patches_only}}
    assert [cause in text for text in refusals(survey, desired, **known)] == [True]
    assert refusals(survey, desired, staged={"changes_units": False}) == []


def test_a_removal_is_refused_before_it_stops_a_server_whose_originals_are_lost():
    survey = {**SURVEY, "findings": [{"kind": "original", "text": "its copy is missing"}]}
    assert refusals(survey, {"rollout": {"patches_only": False}}) == ["its copy is missing"]


@pytest.mark.parametrize(("stops", "cause"), [([], "is in doubt"), (["chat"], None)])
def test_a_server_that_is_left_alone_fails_the_run_unless_the_release_restarts_it(stops, cause):
    survey = {**SURVEY, "servers": {"chat": {"left_alone": ["is in doubt"]}}}
    member = Member({}, survey, {"stops": stops, "goal": "release", "driver": False, "takes_over": False})
    assert event_of("node", member, {"groups": {}, "refusal": "", "trials": {}}, dry=False).get("cause") == cause


@pytest.mark.parametrize(("wanted", "refused"), [("same", []), ("another build", ["is missing"])])
def test_a_driver_without_its_record_cannot_change_in_the_run_that_writes_it_again(wanted, refused):
    survey = {**SURVEY, "installed": {"hashes": {"driver": "same"}}, "undone": {}}
    survey["findings"] = [{"kind": "driver_state", "text": "is missing"}]
    desired = {"rollout": {"patches_only": False}, "identity": {"inputs": "a", "hashes": {"driver": wanted}}}
    assert refusals(survey, {**desired, "fleet": {}}) == refused
