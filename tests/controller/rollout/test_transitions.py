"""Each phase and event of one host's rollout."""

from pathlib import Path
from typing import get_args

import pytest
import yaml

from inferfleet.controller.rollout.transitions import EventKind, Phase, advance, after_recall, begin

TASKS = Path(__file__).parents[3] / "roles/rollout/tasks"
PHASES = get_args(Phase)
SWITCH = {"goal": "release", "proved": True, "driver": False, "takes_over": False, "group_changes": False}
OK, FAILED = {"kind": "ok"}, {"kind": "failed", "cause": "first"}


def walk(host, *events):
    for event in events:
        host = advance(host, event)
    return host


def draining(claimed=(), **switch):
    staged, planned = {**OK, "has_change": True}, {**OK, "switch": {**SWITCH, **switch}}
    return walk(begin(), staged, planned, OK, {**OK, "target": "new", "fallback": "old", **dict(claimed)})


PLANNING = advance(begin(), {**OK, "has_change": True})
CANARY = draining(qualifies=True, bakes=True)
HOSTS = {
    "staging": begin(),
    "planning": PLANNING,
    "staged": walk(PLANNING, {**OK, "switch": SWITCH}),
    "claiming": walk(PLANNING, {**OK, "switch": SWITCH}, OK),
    "holding": draining(goal="drain"),
    "draining": draining(),
    "measuring": walk(CANARY, OK),
    "switching": walk(draining(), OK),
    "qualifying": walk(CANARY, *[OK] * 3),
    "undraining": walk(draining(), OK, OK),
    "confirming": walk(draining(), *[OK] * 3),
    "baking": walk(CANARY, *[OK] * 6),
    "recording": walk(draining(), *[OK] * 4),
    "recovering": walk(draining(), OK, FAILED),
    "stopping": walk(draining({"fallback": ""}), OK, FAILED),
    "diagnosing": walk(draining(), OK, FAILED, OK),
    "restoring": walk(draining(), OK, FAILED, OK, OK),
    "unlocking": walk(draining(), *[OK] * 5),
    "done": walk(draining(), *[OK] * 6),
}
# The phase and state after `ok` and after a failure, and the state of a host that is lost.
EXPECTED = {
    "staging": ("planning unchanged", "done refused", "unreachable"),
    "planning": ("done staged", "done refused", "unreachable"),
    "staged": ("claiming switching", "done refused", "unreachable"),
    "claiming": ("draining switching", "unlocking refused", "unreachable"),
    "holding": ("unlocking drained by hand", "unlocking failed", "unreachable"),
    "draining": ("switching switching", "restoring kept", "unreachable"),
    "switching": ("undraining switching", "recovering drained", "unreachable"),
    "measuring": ("switching switching", "restoring kept", "unreachable"),
    "qualifying": ("undraining switching", "recovering drained", "unreachable"),
    "undraining": ("confirming switching", "recovering drained", "unreachable"),
    "confirming": ("recording switching", "unlocking drained", "unreachable"),
    "baking": ("recording switching", "recovering drained", "unreachable"),
    "recording": ("unlocking updated", "unlocking drained", "unreachable"),
    "recovering": ("diagnosing rolled back", "diagnosing drained", "drained"),
    "stopping": ("diagnosing drained", "diagnosing drained", "drained"),
    "diagnosing": ("restoring rolled back", "restoring rolled back", "drained"),
    "restoring": ("unlocking rolled back", "unlocking drained", "drained"),
    "unlocking": ("done updated", "done updated", "unreachable"),
    "done": ("done updated", "done updated", "updated"),
}


@pytest.mark.parametrize("kind", get_args(EventKind))
@pytest.mark.parametrize("phase", PHASES)
def test_each_event_in_each_phase(phase, kind):
    host, (on_ok, on_failure, on_loss) = HOSTS[phase], EXPECTED[phase]
    before, is_failure = dict(host), kind == "failed"
    on_halt = "done staged" if phase == "staged" else f"{phase} {host['state']}"
    on_recall = f"{phase} {host['state'].replace('updated', 'failed')}"
    expected = {"ok": on_ok, "halted": on_halt, "unreachable": f"done {on_loss}", "recalled": on_recall}.get(
        kind, on_failure
    )
    after = advance(host, {"kind": kind, "cause": "this one"} if is_failure else {"kind": kind})
    assert (host["phase"], f"{after['phase']} {after['state']}") == (phase, expected)
    assert ("this one" in after.get("cause", "")) == (is_failure and phase != "done")
    assert host == before


@pytest.mark.parametrize(("goal", "state"), [("release", "updated"), ("undo", "undone"), ("remove", "removed")])
def test_each_goal_has_its_outcome(goal, state):
    host = walk(draining(goal=goal), OK, OK, OK, OK, {**OK, "note": "chat answers"}, OK)
    assert (host["state"], host["note"], "cause" in host) == (state, "chat answers", False)


@pytest.mark.parametrize(
    ("host", "phase", "brings_back"),
    [
        (draining({"fallback": ""}), "stopping", False),
        (draining({"fallback": "new"}), "stopping", False),
        (draining({"fallback": "new"}, group_changes=True), "recovering", False),
        (draining({"fallback": ""}, takes_over=True), "recovering", True),
        (draining({"fallback": "", "has_replaced_servers": True}), "recovering", True),
        (draining(driver=True), "stopping", False),
    ],
)
def test_going_back_needs_something_else_to_run_and_the_same_driver(host, phase, brings_back):
    failed = walk(host, OK, FAILED)
    assert (failed["phase"], failed["brings_back"]) == (phase, brings_back)
    assert failed["cause"].startswith("The driver change failed") == host["switch"]["driver"]


def test_what_an_interrupted_switch_left_gets_no_traffic_back():
    host = advance(draining(proved=False), FAILED)
    assert (host["phase"], host["state"]) == ("unlocking", "drained")


def test_no_later_failure_hides_the_first():
    later = [{"kind": "failed", "cause": cause} for cause in ("second", "third", "fourth")]
    lines = walk(HOSTS["recovering"], *later)["cause"].splitlines()
    assert lines == ["first", "Going back failed too: second", "The diagnosis failed: third", "fourth"]


def test_a_diagnosis_replaces_the_cause_only_if_there_is_one():
    causes = [advance(HOSTS["diagnosing"], {**OK, "cause": cause})["cause"] for cause in ("No kernel. first", "")]
    assert causes == ["No kernel. first", "first"]


def test_a_diagnosis_does_not_hide_the_check_that_failed():
    refused = walk(HOSTS["qualifying"], {**FAILED, "cause": "chat: fatal\nlog", "disqualifies": True}, OK)
    assert advance(refused, {**OK, "cause": "No kernel"})["cause"] == "chat: fatal\nNo kernel"


def test_a_host_that_cannot_roll_back_is_unchanged_and_fails_the_run():
    host = walk(begin(), {**OK, "has_change": False, "cause": "no earlier release"}, OK)
    assert host == {"phase": "done", "state": "unchanged", "cause": "no earlier release"}


def test_a_host_without_a_change_switches_with_its_group():
    assert walk(begin(), OK, {**OK, "switch": SWITCH}, OK)["phase"] == "claiming"


def test_a_canarys_figures_come_first_in_its_note():
    checked, baked, proved = ({**OK, "note": note} for note in ("Checked.", "Checked and baked.", "It answers"))
    assert walk(HOSTS["qualifying"], checked, OK, OK, baked, proved)["note"] == "Checked and baked. It answers"
    assert walk(draining(qualifies=True), OK, OK, OK, checked, OK, OK, proved)["note"] == "Checked. It answers"


@pytest.mark.parametrize(
    ("rollback", "state", "cause"),
    [
        ({"state": "undone"}, "rolled back", "it crashed"),
        ({"state": "unchanged"}, "failed", "cannot go back (the host has no earlier release): it crashed"),
        ({"state": "rolled back", "cause": "no start\nlog"}, "failed", "cannot go back (no start): it crashed"),
        ({"state": "drained", "cause": "no start"}, "drained", "it crashed\nGoing back failed too: no start"),
    ],
)
def test_a_recalled_host_is_rolled_back_only_if_it_has_its_earlier_release(rollback, state, cause):
    ended = after_recall(advance(HOSTS["done"], {"kind": "recalled", "cause": "it crashed"}), rollback)
    assert (ended["state"], ended["cause"].removeprefix("It still serves a failed release, and ")) == (state, cause)


def test_the_role_runs_the_phases_in_this_order():
    def phases_of(file):
        for task in yaml.safe_load((TASKS / file).read_text()):
            if (included := task["ansible.builtin.include_tasks"]) != "phase.yml":
                yield from phases_of(included)
                continue
            yield (phase := task["vars"]["__rollout_phase"])
            assert task["when"] == f"rollout_outcome.phase == '{phase}'"

    listed = list(phases_of("host.yml"))
    assert listed == list(PHASES[PHASES.index("claiming") : -1])
    assert {path.stem for path in TASKS.glob("phases/*.yml")} == {"staging", *listed}
