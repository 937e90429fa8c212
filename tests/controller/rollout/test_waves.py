import dataclasses
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inferfleet.controller.rollout import changes, owner, planning, progress
from inferfleet.controller.rollout.waves import Move, plan_waves
from inferfleet.host.base.errors import FleetError


def move(host, model="m", vendor="cpu", minimum="1", serving=True, downtime=False):
    endpoints = {"d": {"port": 8000, "models": [model]}}
    return Move(host, serving, (vendor, "new"), ["d"] if serving else [], endpoints, {model: minimum}, downtime)


def replica(host, model="m", ready=True, **more):
    return {"host": host, "deployment": "d", "models": [model], "ready": ready, **more}


def order(moves, replicas=None):
    replicas = [replica(one.host, *one.minimums) for one in moves if one.serving] if replicas is None else replicas
    return [(wave.kind, "".join(wave.hosts)) for wave in plan_waves(moves, replicas)]


def test_idle_hosts_then_one_canary_a_vendor_then_growing_waves():
    moves = [
        *(move(host) for host in "abcdefg"),
        *(move(host, vendor="amd") for host in "hi"),
        move("z", serving=False),
    ]
    assert order(moves) == [("idle", "z"), ("canary", "ah"), ("wave", "bc"), ("wave", "defg"), ("wave", "i")]


def test_hosts_that_each_have_a_release_of_their_own_still_start_with_one():
    moves = [dataclasses.replace(move(host), release=("cpu", host)) for host in "abcdefgh"]
    assert [hosts for _, hosts in order(moves)] == ["a", "bc", "defg", "h"]


def test_a_host_that_is_not_ready_goes_first_and_gives_the_others_room():
    assert order([move("a"), move("b")], [replica("a"), replica("b", ready=False)]) == [("canary", "b"), ("wave", "a")]


def test_a_replica_that_an_operator_drained_does_not_come_back():
    with pytest.raises(FleetError, match="m would have 0 ready"):
        order([move("a"), move("b")], [replica("a"), replica("b", ready=False, drained_by="operator")])


def test_a_single_replica_needs_consent_unless_a_new_host_covers_it():
    with pytest.raises(FleetError, match="-e rollout_allow_downtime=true"):
        order([move("a")])
    assert order([move("a", downtime=True)]) == [("canary", "a")]
    assert order([move("a"), move("b", serving=False)]) == [("idle", "b"), ("canary", "a")]


def test_consent_does_not_cost_a_model_that_can_be_rolled():
    moves = [move(host, vendor=host, downtime=True, model="m" if host in "ab" else host) for host in "abcd"]
    assert order(moves) == [("canary", "ac"), ("canary", "bd")]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("mn"), st.sampled_from("xy")), min_size=1, max_size=20), st.integers(1, 3))
def test_no_plan_goes_below_a_minimum_or_ahead_of_a_canary(hosts, minimum):
    moves = {str(n): move(str(n), model, vendor, str(minimum)) for n, (model, vendor) in enumerate(hosts)}
    replicas = [replica(name, *one.minimums) for name, one in moves.items()]
    counts = {model: sum(model == other for other, _ in hosts) for model, _ in hosts}
    if min(counts.values()) <= minimum:
        with pytest.raises(FleetError):
            plan_waves(list(moves.values()), replicas)
        return
    waves, tried = plan_waves(list(moves.values()), replicas), set()
    assert sorted(host for wave in waves for host in wave.hosts) == sorted(moves)
    for wave in waves:
        for model, count in counts.items():
            assert count - sum(model in moves[host].minimums for host in wave.hosts) >= minimum
        first_time = [moves[host].release for host in wave.hosts if moves[host].release not in tried]
        assert len(first_time) == len(set(first_time))
        tried.update(first_time)


def member(serves, wants=None, landing=None, inputs="old"):
    def endpoints(model):
        return {"d": {"port": 8000, "models": [model]}}

    survey = {
        "installed": {"address": "h.invalid", "endpoints": endpoints(serves)},
        "current": {"inputs": inputs},
        "servers": {"d": {"running": True, "answering": True}},
        "landing": {"rollout": landing} if landing else {},
        "rollouts": [landing] if landing else [],
    }
    rollout = {"min_ready": "50%", "allow_downtime": False, "coordinator": None}
    change = {"goal": "release", "inputs": "new", "kind": "k", "vendor": "cpu", "stops": ["d"], "takes_over": False}
    desired = {"rollout": rollout, "fleet": {"address": "h.invalid", "minimums": {}}}
    change["is_new"] = True
    return planning.Member(desired, survey, {**change, "endpoints": endpoints(wants)} if wants else None)


def test_a_model_that_nobody_wants_any_more_has_no_minimum():
    assert planning.plan({"a": member("m", "n")}, None, list)["refusal"] == ""
    assert "m would have 0 ready" in planning.plan({"a": member("m", "m")}, None, list)["refusal"]


def test_without_a_gateway_hosts_outside_the_run_count_and_the_first_replica_coordinates():
    outside = [{"host": host, "deployment": "d", "models": [model]} for host, model in (("a", "other"), ("b", "m"))]
    claim = planning.plan({"c": member("m", "m")}, None, lambda: outside)["claims"]["c"]
    assert claim["coordinator"] == "b"
    assert [one["host"] for one in claim["wanted"]["replicas"]] == ["c", "b"]


def test_a_server_that_was_down_needs_a_lease_only_where_a_gateway_can_tell_that_it_is_back():
    down = member("m", "m")
    down.survey["servers"]["d"] = {"running": False, "answering": False}
    assert planning.plan({"a": down}, None, list)["claims"] == {}
    assert planning.plan({"a": down}, {"name": "gw", "replicas": [replica("a")]}, list)["claims"].keys() == {"a"}


def test_a_run_that_continues_a_rollout_keeps_its_name():
    for inputs, continues in (("new", True), ("old", False)):
        members = {"a": member("m", landing="2020", inputs=inputs), "b": member("m", "m")}
        assert (planning.plan(members, None, list)["name"] == "2020") is continues


def test_a_repair_does_not_continue_the_last_rollout():
    repaired = member("m", "m", landing="2020", inputs="old")
    repaired.change.update(inputs="old", is_new=False)
    members = {"a": repaired, "b": member("m", "m"), "c": member("m")}
    assert planning.plan(members, None, list)["name"] != "2020"


@pytest.mark.parametrize("is_current", [True, False])
def test_a_lost_release_that_is_staged_again_is_a_repair_and_so_keeps_the_way_back(is_current):
    lost = member("m", landing="2020")
    lost.survey.update(current={}, installed={}, servers={}, findings=[])
    desired = {**lost.desired, "identity": {"inputs": "old", "kind": "k"}, "fleet": {"endpoints": {}, "minimums": {}}}
    staged = {"stops": [], "takes_over": False, "is_current": is_current}
    change = changes.to_release(lost.survey, desired, "cpu", staged)
    assert change["is_new"] is not is_current
    plan = planning.plan({"a": planning.Member(desired, lost.survey, change)}, None, list)
    assert plan["waves"] == [{"kind": "idle", "hosts": ["a"]}]
    assert planning.undo_target([lost.survey], None) == {"rollout": "2020", "inputs": []}


def test_an_unknown_rollout_cannot_be_undone():
    surveys = [member("m", landing="2020").survey]
    assert planning.undo_target(surveys, None) == {"rollout": "2020", "inputs": ["old"]}
    with pytest.raises(FleetError, match="no rollout 2021, only: 2020"):
        planning.undo_target(surveys, "2021")


@pytest.mark.parametrize(
    ("canary", "bystander", "halts"),
    [
        ("updated", "unchanged", False),
        ("rolled back", "unchanged", True),
        ("switching", "unchanged", True),
        ("staged", "unchanged", True),
        ("updated", "refused", True),
        ("updated", None, True),
    ],
)
def test_a_wave_starts_only_if_every_mark_is_right(canary, bystander, halts):
    outcomes = {"a": {"state": canary}, "b": {"state": "staged"}, "c": {"state": bystander} if bystander else {}}
    waves = [{"kind": "canary", "hosts": ["a"]}, {"kind": "wave", "hosts": ["b"]}]
    assert bool(progress.halt_reason(outcomes, waves, 1, False)) is halts


def test_only_a_dead_run_of_this_controller_has_ended():
    child = subprocess.Popen(["true"])
    child.wait()
    assert owner.has_ended(owner.name_run(child.pid))
    assert not owner.has_ended(owner.name_run(os.getpid()))
    assert not owner.has_ended(f"ops@elsewhere/0123456789ab/{child.pid}")


def test_a_host_that_was_held_back_is_not_blamed():
    outcomes = {"a": {"state": "staged"}, "b": {"state": "staged"}, "c": {"state": "refused"}}
    waves = [{"kind": "canary", "hosts": ["a"]}, {"kind": "wave", "hosts": ["b"]}]
    assert progress.halt_reason(outcomes, waves, 1, False)["note"] == "the rollout halted because of c"


def test_a_replica_in_doubt_keeps_its_minimum_and_upholds_no_other():
    doubtful = replica("a", ready=False, in_doubt=True)
    with pytest.raises(FleetError, match="a cannot be taken out of service"):
        order([move("a")], [doubtful])
    with pytest.raises(FleetError, match=r"b cannot be taken out of service.*not ready: a"):
        order([move("b")], [doubtful, replica("b")])
    assert order([move("b"), move("a")], [doubtful, replica("b")]) == [("canary", "a"), ("wave", "b")]
