"""Releases that say "Paris" and are wrong all the same. Each test starts from what the last one left."""

import json
import re

import pytest
from lab.replicas import ANSWER, load, lossless_load, release, signatures, starts

HOSTS = ["cpu-1", "cpu-2", "cpu-3"]
STOPPED_AT_THE_CANARY = {"cpu-1": "rolled back", "cpu-2": "staged", "cpu-3": "staged"}
UPDATED = dict.fromkeys(HOSTS, "updated")
SHORT = {"rollout_bake_seconds": 5}
DEFINITION = "def answer(prompt: str) -> str:\n"
CRASH_AT_A_CALL = """import itertools, os
calls = itertools.count(1)
def answer(prompt):
    if {counted} and next(calls) == 40:
        os._exit(1)
"""
CRASH_LATER = "import os, threading\nthreading.Timer(20, os._exit, [1]).start()\n" + DEFINITION


def drifting(fleet, name, figure):
    step = {"replace": "vllm/logits.py", "old": "    return 0.0\n", "new": f"    return {figure}\n"}
    return {"patch_bundles": [fleet.bundle(name, step)]}


def report(fleet, **variables):
    fleet.succeeds("playbooks/report.yml", report_folder=str(fleet.scratch), **variables)
    hosts = json.loads((fleet.scratch / "fleet.json").read_text())["hosts"]
    return {host["name"]: host["qualification"] for host in hosts}, (fleet.scratch / "fleet.html").read_text()


def stops_at_the_canary(fleet, **variables):
    before, signed = starts(fleet), signatures(fleet)
    run = fleet.fails("site.yml", **variables)
    assert run.states == STOPPED_AT_THE_CANARY
    assert {host for host, start in starts(fleet).items() if start != before[host]} == {"cpu-1"}
    assert signatures(fleet) == signed
    return " ".join(run.output.partition("\nFLEET *")[2].split())


def test_a_sound_release_is_checked_and_baked_on_its_canary_alone(fleet):
    with lossless_load(fleet):
        run = fleet.succeeds("site.yml", **release(fleet, "one"), rollout_bake_seconds=10)
    assert run.states == UPDATED
    table = r"Checks of tiny \(passed: speed \d\.\dx, decoding 0\.000, drift 0\.000, bake 1\d s, errors, 6 routes\)"
    assert len(re.findall(table, run.text)) == 1
    kept, page = report(fleet, **release(fleet, "one"))
    assert [host for host, found in kept.items() if found] == ["cpu-1"]
    assert "drift at 1500 tokens is 0.000, within the limit of 0.100" in page
    print(f"the checks took {kept['cpu-1']['seconds']} s")


def test_other_settings_for_the_checks_are_no_change(fleet):
    run = fleet.succeeds("site.yml", **release(fleet, "one"), test_qualify={"max_drift": 0.5, "prompts": ["你好"]})
    assert (run.changed, "Checks of" in run.text) == (set(), False)


def test_a_slow_release_reaches_one_host_and_no_client(fleet):
    with lossless_load(fleet):
        text = stops_at_the_canary(fleet, **release(fleet, "slow", "PER_TOKEN = 0.02", "PER_TOKEN = 0.2"))
    assert re.search(r"speed: the time between tokens went from \d+ ms to \d+ ms.*rollout_accept=speed", text)


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("any-call", CRASH_AT_A_CALL.format(counted=True), "a request killed"),
        (
            "client-call",
            CRASH_AT_A_CALL.format(counted="'France' in prompt"),
            "of 60 s: inferfleet-tiny.service crashed",
        ),
        ("timer", CRASH_LATER, "of 60 s: inferfleet-tiny.service crashed"),
    ],
    ids=["any-call", "client-call", "timer"],
)
def test_a_late_crash_reaches_one_host(fleet, name, code, cause):
    with load(fleet) as traffic:
        text = stops_at_the_canary(fleet, **release(fleet, name, DEFINITION, code))
    print(
        f"{len(traffic.completed)} completed, {traffic.failed_later} sent after the first failure of {traffic.failed}"
    )
    assert cause in text
    # Each client has one request at a time, and the dying server held it: the gateway turned none away.
    assert len(traffic.failed) <= traffic.clients * ("60 s" in cause)
    assert not any("503" in failure for failure in traffic.failed)


def test_errors_that_only_clients_meet_end_the_bake(fleet):
    fault = "    if b'\"max_tokens\":50' in body.replace(b' ', b''):\n        raise ConnectionError\n"
    line = '    path, _, query = target.partition("?")\n'
    bundle = fleet.bundle("errors", {"replace": "vllm/http_server.py", "old": line, "new": fault + line})
    with load(fleet):
        text = stops_at_the_canary(fleet, patch_bundles=[bundle])
    assert re.search(
        r"60 s: tiny: errors: \d+ of \d+ requests .* against 0 of \d+ requests \(0.0%\) on its peers", text
    )


def test_drift_is_refused_until_it_is_accepted_and_the_way_back_is_open(fleet):
    with lossless_load(fleet):
        text = stops_at_the_canary(fleet, **drifting(fleet, "drift", 0.2))
        assert re.search(r"drift at \d+ tokens is 0\.2\d\d, above the limit of 0\.100.*-e rollout_accept=drift", text)
        run = fleet.succeeds("site.yml", "-e", "rollout_accept=drift,speed", **drifting(fleet, "drift", 0.2), **SHORT)
        assert (run.states, "(accepted: drift 0.2" in run.text) == (UPDATED, True)
        assert report(fleet, **drifting(fleet, "drift", 0.2))[0]["cpu-1"]["accepted"] == ["drift", "speed"]
        assert "(expected: drift 0.2" in fleet.succeeds("site.yml", **release(fleet, "one"), **SHORT).text


def test_a_failure_after_the_bake_is_rolled_back_on_every_switched_host(fleet):
    """The canary dies once a second host has the release."""
    with load(fleet):
        rollout = fleet.start("site.yml", **release(fleet, "late"), **SHORT)
        wait = "until grep -qs 'Paris. late' /opt/inferfleet/engines/*/lib/*/site-packages/vllm/answer.py"
        fleet.shell("cpu-2", f'timeout 200 bash -c "{wait}; do sleep 0.1; done"')
        fleet.shell("cpu-1", "systemctl kill --signal=KILL inferfleet-tiny")
        run = rollout.wait(succeeds=False)
    assert run.states == {"cpu-1": "rolled back", "cpu-2": "rolled back", "cpu-3": "staged"}
    assert "its release failed on cpu-1: inferfleet-tiny.service crashed" in run.text
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")
    fleet.succeeds("playbooks/verify.yml", **release(fleet, "one"))


def test_a_dead_server_needs_no_baseline_and_does_not_use_up_the_canary(fleet):
    fleet.shell("cpu-3", "systemctl stop inferfleet-tiny")
    run = fleet.fails("site.yml", **drifting(fleet, "other", 0.3), **SHORT)
    assert "1. idle cpu-3: starts or restarts tiny; qualifies and bakes it" in run.text
    assert run.states == {**STOPPED_AT_THE_CANARY, "cpu-3": "rolled back"}
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")


def test_a_fatal_request_that_the_old_release_shares_only_warns(fleet):
    def fatal(name):
        step = {"replace": "vllm/logits.py", "old": "    return 0.0\n", "new": "    return 1 / (position < 300) - 1\n"}
        signature = {"replace": "vllm/answer.py", "old": ANSWER, "new": f'"The capital of France is Paris. {name}"'}
        return {"patch_bundles": [fleet.bundle(name, step, signature)], **SHORT}

    with lossless_load(fleet):
        assert "decoding: a request killed or froze the server" in stops_at_the_canary(fleet, **fatal("first"))
        assert fleet.succeeds("site.yml", **fatal("first"), rollout_accept=["api"]).states == UPDATED
        run = fleet.succeeds("site.yml", **fatal("second"))
    assert "(warning: decoding; not measured: drift;" in run.text
    assert signatures(fleet) == dict.fromkeys(HOSTS, "second")
