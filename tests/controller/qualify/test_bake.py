"""Watching the stand-in engine after its proofs."""

import re

from inferfleet.host.qualify import bake, records
from inferfleet.host.qualify.shapes import figure


def watch(canary, seconds=0, traffic=None, began=None):
    return bake.watch(canary.release, {"tiny": "1"}, traffic or {}, began=began, seconds=seconds, round_seconds=0)


def test_a_bake_is_recorded_only_when_its_time_is_over(canary):
    canary.upgrade()
    first = watch(canary, seconds=1000)
    assert (first["is_over"], first["fault"]) == (False, "")
    assert watch(canary, seconds=1000, began=first["began"] - 1000)["is_over"]
    last = records.load(canary.release)["figures"]["tiny"][-2:]
    assert [(one["check"], one["verdict"]) for one in last] == [("bake", "passed"), ("errors", "not measured")]


def test_a_restart_ends_the_bake_with_the_log_of_the_proved_start(canary):
    canary.run()
    canary.count += 1
    fault = watch(canary, seconds=1000)["fault"]
    assert re.match(r"the bake failed after \d+ of 1000 s: inferfleet-tiny.service crashed or was restarted", fault)
    assert fault.endswith("Received request cmpl-1: ...\nthe log of start 1")


def test_a_server_that_runs_and_gives_no_answer_ends_the_bake(canary):
    canary.run("--max-model-len=1")
    assert "stopped answering after its proofs" in watch(canary)["fault"]


def test_a_refused_error_rate_ends_the_bake(canary):
    canary.run()
    fault = watch(canary, traffic={"tiny": [figure("errors", "refused", "errors: many")]})["fault"]
    assert re.search("tiny: errors: many.*rollout_accept=bake", fault)


def test_a_later_look_finds_a_crash_unless_another_run_has_the_host(canary):
    canary.serve()
    canary.stop()
    assert "crashed" in bake.look(canary.release.id, {"tiny": "1"}, {})["fault"]
    canary.change(switch={"owner": "another", "expires": 0})
    assert bake.look(canary.release.id, {"tiny": "1"}, {})["fault"] == ""
