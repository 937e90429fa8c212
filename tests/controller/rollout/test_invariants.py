"""Whole rollouts of made-up fleets, in which any phase of any host may fail or be lost.

The planning, the leases' rule, the halt and the transitions are the product's. `Host` plays what the role's phases do.
"""

from dataclasses import dataclass, field
from typing import get_args

from hypothesis import given, settings
from hypothesis import strategies as st

from inferfleet.controller.rollout import planning, progress
from inferfleet.controller.rollout.changes import to_release
from inferfleet.controller.rollout.member import Member
from inferfleet.controller.rollout.transitions import Outcome, Phase, advance, begin
from inferfleet.host.base.capacity import shortfalls

PHASES = get_args(Phase)
SWITCH_PHASES = PHASES[PHASES.index("claiming") : -1]


@dataclass
class Host:
    name: str
    model: str
    driver: bool
    interrupted: bool
    faults: dict
    """By phase: the event, and whether the phase had taken effect by then."""
    rollout: dict = field(default_factory=begin)
    release: str = "old"

    def __post_init__(self):
        self.proved = self.routed = not self.interrupted

    def replica(self):
        return {"host": self.name, "deployment": "d", "models": [self.model], "ready": self.routed}

    def member(self, minimum, consent):
        endpoints = {"d": {"port": 8000, "models": [self.model]}}
        old = {"id": "old", "inputs": "old", "endpoints": endpoints, "address": self.name}
        survey = {"installed": old, "current": old, "findings": [], "rollouts": [], "landing": {}}
        survey["servers"] = {"d": {"running": True, "answering": True}}
        survey["switch"] = {"owner": "a dead run", "held": False} if self.interrupted else {}
        desired = {"identity": {"inputs": "new", "kind": self.model}, "fleet": {"endpoints": endpoints, "minimums": {}}}
        desired["rollout"] = {"min_ready": minimum, "allow_downtime": consent, "bake_seconds": 60}
        staged = {} if self.driver else {"stops": ["d"], "takes_over": False}
        return Member(desired, survey, to_release(survey, desired, "cpu", staged) if self.is_going() else None)

    def is_going(self):
        return self.rollout["phase"] != "done"

    def run(self, phase, refused=False):
        kind, took_effect = self.faults.get(phase, ("failed" if refused else "ok", True))
        if phase == "draining" and took_effect:
            self.routed = False
        elif phase in ("switching", "recovering", "stopping"):
            assert not self.routed or phase != "switching", "a server was stopped under traffic"
            self.routed, self.proved = False, kind == "ok" and phase != "stopping"
            self.release = "new" if phase == "switching" else "old"
        elif phase in ("measuring", "qualifying"):
            assert not self.routed, "a server was measured under traffic"
        elif phase in ("undraining", "restoring") and took_effect:
            self.routed = True
        facts = {"has_change": True, "target": "new", "fallback": "old"} if kind == "ok" else {"cause": phase}
        self.advance({"kind": kind, **facts})

    def advance(self, event):
        before, self.rollout = self.rollout, advance(self.rollout, event)
        assert PHASES.index(self.rollout["phase"]) > PHASES.index(before["phase"]) or before["phase"] == "done"


FAULT = st.tuples(st.sampled_from(["failed", "failed", "unreachable"]), st.booleans())
FAULTS = st.dictionaries(st.sampled_from(["staging", "switching", *SWITCH_PHASES]), FAULT, max_size=4)
SELDOM = st.sampled_from([False] * 5 + [True])
HOST = st.tuples(st.sampled_from("aab"), SELDOM, SELDOM, st.one_of(st.just({}), FAULTS))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(HOST, min_size=1, max_size=8), st.sampled_from(["1", "2", "50%"]), SELDOM, SELDOM)
def test_the_invariants_hold_whatever_fails(drawn, minimum, consent, stop_after_canary):
    hosts = {f"h{number}": Host(f"h{number}", *fields) for number, fields in enumerate(drawn)}

    def ready():
        return {model: sum(host.routed for host in hosts.values() if host.model == model) for model in "ab"}

    counts = {model: sum(host.model == model for host in hosts.values()) for model in "ab"}
    wanted = {model: max(1, count // 2) if minimum == "50%" else int(minimum) for model, count in counts.items()}
    floor = {model: 0 if consent else min(wanted[model], count) for model, count in ready().items()}

    for host in hosts.values():
        host.run("staging")
    members = {name: host.member(minimum, consent) for name, host in hosts.items()}
    plan = planning.plan(members, {"name": "gateway", "replicas": [host.replica() for host in hosts.values()]}, list)
    for name, host in hosts.items():
        host.advance(planning.event_of(name, members[name], plan, dry=False))

    leases = {}
    for index, wave in enumerate(plan["waves"]):
        outcomes = {name: host.rollout for name, host in hosts.items()}
        halt = progress.halt_reason(outcomes, plan["waves"], index, stop_after_canary)
        assert halt or not any("cause" in one and one["state"] != "updated" for one in outcomes.values())
        for name in wave["hosts"]:
            hosts[name].advance({**halt, "kind": "halted" if halt else "ok"})
        for phase in SWITCH_PHASES:
            for host in (hosts[name] for name in wave["hosts"] if hosts[name].rollout["phase"] == phase):
                refused = phase == "claiming" and not claim(host.name, plan, hosts, leases)
                host.run(phase, refused)
                if phase == "unlocking":
                    leases.pop(host.name, None)
                assert all(one.proved for one in hosts.values() if one.routed), "traffic to an unproved release"
                assert all(count >= floor[model] for model, count in ready().items()), "below the minimum"

    for host in hosts.values():
        state = host.rollout["state"]
        assert (host.rollout["phase"], state in get_args(Outcome)) == ("done", True)
        if state in ("updated", "kept", "rolled back"):
            assert (host.routed, host.release) == (True, "new" if state == "updated" else "old")
        if state in ("refused", "kept", "rolled back", "drained"):
            assert host.rollout["cause"], "a failure would end green"


def claim(name, plan, hosts, leases):
    wanted = plan["claims"][name]["wanted"]
    replicas = [host.replica() for host in hosts.values()]
    options = {key: wanted[key] for key in ("minimums", "allow_downtime")}
    if shortfalls(replicas, name, wanted["deployments"], away=leases, **options):
        return False
    leases[name] = wanted["deployments"]
    return True
