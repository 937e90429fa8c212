"""Which hosts qualify a release, and which give it up."""

import pytest
from controller.rollout.test_groups import member, plan

from inferfleet.controller.rollout.trials import recalls


def host(name, hosts=None, *, change=None, survey=None, **rollout):
    made = member(name, hosts or name, downtime=True)
    made.desired["rollout"].update({"bake_seconds": 60, "accept": [], **rollout})
    made.change.update(change or {})
    made.survey.update(survey or {})
    return made


def tried(**members):
    trials = plan(**members)["trials"]
    return tuple(
        "".join(sorted(name for name in trials if trials[name][key])) for key in ("qualifies", "bakes", "is_watched")
    )


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (host("a"), ("a", "a", "abc")),
        (host("a", change={"is_new": False}), ("b", "b", "bc")),
        (host("a", change={"stops": []}), ("b", "b", "bc")),
        (host("a", survey={"servers": {"d": {"running": True, "answering": False}}}), ("ab", "ab", "abc")),
        (host("a", survey={"servers": {}, "current": {}}), ("ab", "b", "abc")),
        (host("a", bake_seconds=0), ("a", "", "abc")),
        (host("a", accept=["bake"]), ("a", "", "bc")),
    ],
    ids=["alike", "repair", "no restart", "silent", "first install", "no bake", "accepted"],
)
def test_only_a_host_that_can_be_compared_uses_up_the_canary(first, expected):
    assert tried(a=first, b=host("b"), c=host("c")) == expected


def test_a_host_that_skips_its_checks_is_no_canary_for_others():
    members = {name: host(name) for name in "abc"}
    members["a"].desired["qualify"] = {"d": {"skip": ["drift"]}}
    assert tried(**members)[0] == "ab"


def test_a_group_is_tried_whole_even_if_only_a_worker_changes():
    members = {name: host(name, hosts, change={"is_new": name in "bd"}) for hosts in ("ab", "cd") for name in hosts}
    assert tried(**members) == ("ab", "ab", "abcd")


def switched(state="updated", kind="k", model="m", watched=True, group=None, **outcome):
    change = {"vendor": "cpu", "kind": kind, "endpoints": {"d": {"models": [model]}}}
    change |= {"group": {"hosts": group}} if group else {}
    return {"outcome": {"state": state, "switch": {"is_watched": watched}, **outcome}, "change": change}


OTHERS = {
    "same": switched(),
    "other kind": switched(kind="x", group=["other kind", "worker"]),
    "worker": switched(kind="y", model=""),
    "other model": switched(kind="x", model="x"),
    "repaired": switched(watched=False),
    "waiting": switched("staged"),
}


@pytest.mark.parametrize(
    ("culprit", "recalled"),
    [
        (switched("failed", is_disqualified=True, cause="crashed\nlog"), {"a", "same", "other kind", "worker"}),
        (switched("rolled back", is_disqualified=True, cause="crashed"), {"same"}),
        (switched("rolled back", cause="its card is broken"), set()),
    ],
)
def test_a_failed_release_is_recalled_wherever_this_run_brought_it(culprit, recalled):
    assert recalls({"a": culprit, **OTHERS}) == dict.fromkeys(recalled, "its release failed on a: crashed")
