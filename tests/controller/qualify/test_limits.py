"""Limits that follow from a host's own noise, without any clock."""

import random

import pytest

from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release.desired import desired_state
from inferfleet.controller.rollout import traffic
from inferfleet.controller.settings.qualify import Qualify
from inferfleet.host.base.errors import InputError
from inferfleet.host.qualify import drift, readings, speed, verdicts
from inferfleet.host.qualify.shapes import Comparison

SETTINGS = Qualify().compile(["m"])


@pytest.mark.parametrize(("noise", "verdict"), [(0, "refused"), (0.03, "passed")])
def test_the_limit_of_drift_rises_with_the_hosts_noise(noise, verdict):
    old, new = {"series": [[-1.0] * 9], "noise": noise}, {"series": [[-0.85] * 9]}
    found = drift.judge("drift", Comparison(SETTINGS, {"drift": old}, {"drift": new}), are_vectors=False)
    assert (found["verdict"], "the loss fell by 0.150" in found["text"]) == (verdict, verdict == "refused")


def timed(seconds, crowding=1):
    return {"figures": {speed.BETWEEN: seconds}, "noise": crowding}


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (timed(0.02), timed(0.039), "passed"),
        (timed(0.02), timed(0.05), "refused"),
        (timed(0.02), timed(0.05, crowding=1.5), "passed"),
        (timed(0.02, crowding=2), timed(0.05, crowding=2), "refused"),
        (timed(0.02), timed(0.2, crowding=50), "refused"),
        (timed(0), timed(0.003), "passed"),
    ],
)
def test_speed_allows_for_a_host_that_has_become_busier_but_not_without_end(old, new, verdict):
    [found] = speed.judge(Comparison(SETTINGS, {"speed": old}, {"speed": new}))
    assert found["verdict"] == verdict


@pytest.mark.parametrize(("tries", "best"), [([0.02], 0.02), ([0.2, 0.03], 0.03), ([0.2, 0.1, 0.3], 0.1)])
def test_a_slow_reading_is_repeated_before_it_counts(monkeypatch, tries, best):
    left = iter(tries)
    monkeypatch.setattr(readings, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(readings, "_without_baseline", lambda *_: {})
    monkeypatch.setattr(readings, "_read", lambda *_: timed(next(left)))
    comparison = Comparison(SETTINGS, {"speed": timed(0.02)}, {})
    readings.take_new(None, comparison)
    assert (comparison.new["speed"], list(left)) == (timed(best), [])


def test_a_repeat_that_clients_disturb_does_not_erase_a_slow_reading(monkeypatch):
    left = iter([timed(0.2), {"trouble": "unasked", "cause": "clients"}])
    monkeypatch.setattr(readings, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(readings, "_without_baseline", lambda *_: {})
    monkeypatch.setattr(readings, "_read", lambda *_: next(left))
    comparison = Comparison(SETTINGS, {"speed": timed(0.02)}, {})
    readings.take_new(None, comparison)
    assert comparison.new["speed"] == timed(0.2)


@pytest.mark.parametrize(
    ("was_aligned", "intended", "verdict"),
    [(True, "", "refused"), (True, "the model", "not measured"), (False, "", "not measured")],
)
def test_text_that_no_longer_reads_back_is_a_fault_of_decoding(was_aligned, intended, verdict):
    unaligned = {"decoding": {"trouble": "unaligned", "cause": "other tokens"}}
    old = {"decoding": {"figures": {"alone": 0}}} if was_aligned else unaligned
    [found] = verdicts.figures_of(Comparison(SETTINGS, old, unaligned, intended), are_vectors=False)
    assert found["verdict"] == verdict


def counted(process="1", **hosts):
    same = {"deployment": "d", "model": "m", "process": process}
    return {"gateway": [{**same, "host": host, "errors": errors, "requests": n} for host, (errors, n) in hosts.items()]}


@pytest.mark.parametrize(
    ("before", "now", "verdict"),
    [
        (counted(a=(0, 0), b=(0, 0)), counted(a=(11, 100), b=(0, 200)), "refused"),
        (counted(a=(0, 0), b=(0, 0)), counted(a=(2, 2), b=(0, 200)), "passed"),
        (counted(a=(0, 0), b=(0, 0)), counted(a=(12, 100), b=(20, 200)), "passed"),
        (counted(a=(50, 100), b=(0, 0)), counted(a=(50, 200), b=(0, 200)), "passed"),
        (counted(a=(10, 90), b=(0, 0)), counted("2", a=(11, 100), b=(0, 200)), "refused"),
        (counted(a=(0, 0), b=(0, 0), switched=(0, 0)), counted(a=(20, 99), b=(0, 99), switched=(99, 99)), "refused"),
        (counted(a=(0, 1000)), counted(a=(10, 1100)), "refused"),
        (counted(a=(100, 1000)), counted(a=(110, 1100)), "passed"),
        (counted(a=(0, 1000), b=(0, 0)), counted(a=(0, 1000), b=(0, 5)), "not measured"),
    ],
    ids=["above", "few", "shared", "earlier", "reloaded", "no peer", "alone", "alone as before", "no traffic"],
)
def test_an_error_rate_is_held_against_the_peers(before, now, verdict):
    assert [one["verdict"] for one in traffic.judge("a", before, now, ["switched"], baking=True)["d"]] == [verdict]


def test_hosts_that_are_alike_are_not_refused_by_chance():
    draw = random.Random(1)
    for _ in range(40):
        hosts = {f"h{number}": (sum(draw.random() < 0.005 for _ in range(100)), 100) for number in range(50)}
        worst = max(hosts, key=hosts.get)
        assert traffic.judge(worst, counted(), counted(**hosts), [], baking=True)["d"][0]["verdict"] == "passed"


def desired(tmp_path, qualify, **more):
    deployments = {"m": {"model": "/models/m", "qualify": qualify}}
    values = {"inventory_hostname": "a", "engine_python": "/usr/bin/python3", "serve_deployments": deployments, **more}
    return desired_state(Variables.of(values), Context((tmp_path,)), {})


def test_the_settings_are_no_part_of_a_release(tmp_path):
    state = desired(tmp_path, {"skip": True, "max_drift": 1}, rollout_accept="drift, api", rollout_bake_seconds="5")
    assert state["identity"] == desired(tmp_path, {})["identity"]
    assert (state["rollout"]["accept"], state["qualify"]["m"]["skip"]) == (["drift", "api"], list(readings.CHECKS))


@pytest.mark.parametrize(
    ("qualify", "more", "words"),
    [
        ({"skip": ["drfit"]}, {}, "there is no check drfit"),
        ({"max_slowdown": 0.5}, {}, "qualify.max_slowdown"),
        ({"max_drift": float("nan")}, {}, "qualify.max_drift"),
        ({"prompts": ["a"] * 51}, {}, "at most 50"),
        ({}, {"rollout_accept": "streaming"}, "rollout_accept"),
    ],
)
def test_bad_settings_are_named(tmp_path, qualify, more, words):
    with pytest.raises(InputError, match=words):
        desired(tmp_path, qualify, **more)
