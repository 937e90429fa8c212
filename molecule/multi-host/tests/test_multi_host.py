"""Deployments that span hosts. The tests run in order, and each starts from what the last one left."""

import time

import pytest
from lab.groups import assert_only_members_get_in
from lab.traffic import Traffic

KEY = "lab-key-0123456789"
A, B = ["a1", "a2"], ["b1", "b2"]
QUESTION = {"model": "tiny", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
ONLY_A = ("-l", "group_a")
# FAULT makes one member's release bad, where no check ahead of the start can see it.
FAULTS = """import os
FAULT = 'INVOCATION_ID' in os.environ and os.environ.get('FAULT')
if FAULT == 'start':
    raise ImportError('no kernel')
if FAULT == 'log':
    print('falling back', flush=True)
SECONDS_TO_LOAD = 0.2"""


def release(fleet, name):
    signed = {"replace": "vllm/answer.py", "old": 'is Paris."', "new": f'is Paris. {name}"'}
    faults = {"replace": "vllm/answer.py", "old": "SECONDS_TO_LOAD = 0.2", "new": FAULTS}
    return {"patch_bundles": [fleet.bundle(name, signed, faults)]}


def answer(fleet, head):
    """The stand-in's head passes on its worker's answer."""
    request = '{"model": "tiny", "prompt": "capital of France"}'
    options = f"-s -m 5 -H 'Authorization: Bearer {KEY}' -H 'Content-Type: application/json' -d '{request}'"
    return fleet.shell("gateway", f"curl {options} {head}:8000/v1/completions || true")


def starts(fleet, hosts):
    return {host: fleet.invocation(host, "tiny") for host in hosts}


def wait_for(condition):
    deadline = time.monotonic() + 150
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


@pytest.fixture
def traffic(fleet):
    # About a second a request, so that every drain finds some in flight.
    request = {**QUESTION, "max_tokens": 50, "ignore_eos": True}
    with Traffic(fleet.url("gateway", 8080), KEY, request, "Paris") as running:
        yield running
    print(f"requests: {len(running.completed)} completed, {len(running.failed)} failed")
    assert running.failed == []
    assert len(running.completed) > running.clients


def test_each_member_has_its_rank_and_the_gateway_sees_only_heads(fleet):
    flags = f"--nnodes 2 --node-rank 1 --master-addr {fleet.hosts['a1']['address']} --master-port 29501 --headless"
    assert flags in fleet.shell("a2", "ps axww")
    assert "GLOO_SOCKET_IFNAME=eth0" in fleet.shell("a2", "systemctl show -p Environment inferfleet-tiny")
    assert "--distributed-executor-backend ray" in fleet.shell("b1", "ps axww")
    assert "ray::_Actor" in fleet.shell("b2", "ps axww")
    routes = fleet.shell("gateway", "cat /var/lib/inferfleet/gateway/registry.json")
    assert [host for host in A + B if f'"{host}"' in routes] == ["a1", "b1"]


@pytest.mark.parametrize("group", [A, B], ids=["mp", "ray"])
def test_only_members_get_in(fleet, group):
    assert_only_members_get_in(fleet, *group)


def test_a_part_of_a_group_is_refused(fleet):
    for playbook in ("site.yml", "playbooks/remove.yml"):
        run = fleet.fails(playbook, "-l", "a2")
        assert "shares a deployment with a1, and they switch only together" in run.text
        assert run.changed == set()


def test_a_good_upgrade_takes_one_group_at_a_time(fleet, traffic):
    assert fleet.succeeds("site.yml", **release(fleet, "one")).states == dict.fromkeys(A + B, "updated")
    assert "Paris. one" in answer(fleet, "a1")
    assert "Paris. one" in answer(fleet, "b1")


def test_a_worker_that_will_not_start_rolls_its_group_back(fleet, traffic):
    before = starts(fleet, B)
    run = fleet.fails("site.yml", **release(fleet, "two"), test_env={"a2": {"FAULT": "start"}})
    assert run.states == {**dict.fromkeys(A, "rolled back"), **dict.fromkeys(B, "staged")}
    assert "ImportError: no kernel" in run.text
    assert "its group failed on a2" in run.text
    assert "Paris. one" in answer(fleet, "a1")
    assert starts(fleet, B) == before


def test_a_head_whose_own_release_is_unchanged_goes_back_with_its_worker(fleet, traffic):
    run = fleet.fails("site.yml", *ONLY_A, **release(fleet, "one"), test_env={"a2": {"FAULT": "log"}})
    assert run.states == dict.fromkeys(A, "rolled back")
    assert "falling back" in run.text


def test_a_change_on_one_member_restarts_both_and_so_does_its_rollback(fleet, traffic):
    first = starts(fleet, A)
    fleet.succeeds("site.yml", *ONLY_A, **release(fleet, "one"), test_env={"a2": {"FAULT": "none"}})
    second = starts(fleet, A)
    assert fleet.succeeds("playbooks/rollback.yml", *ONLY_A).states == dict.fromkeys(A, "undone")
    assert len({*first.values(), *second.values(), *starts(fleet, A).values()}) == 6
    assert fleet.succeeds("site.yml", *ONLY_A, **release(fleet, "one")).changed == set()


def test_a_group_becomes_two_replicas_and_a_rollback_joins_them_again(fleet, traffic):
    apart = {**release(fleet, "one"), "test_span": None}
    assert fleet.succeeds("site.yml", *ONLY_A, **apart).states == dict.fromkeys(A, "updated")
    assert "Paris" in answer(fleet, "a2")
    assert fleet.succeeds("site.yml", "-l", "a2", **apart).changed == set()
    assert fleet.succeeds("playbooks/rollback.yml", *ONLY_A).states == dict.fromkeys(A, "undone")
    assert answer(fleet, "a2") == ""


def test_members_whose_staged_files_differ_are_refused(fleet):
    bundle = fleet.bundle("odd", {"script": "odd.py"})
    (fleet.scratch / "odd/odd.py").write_text(
        "import importlib.util, os, pathlib\n"
        "pathlib.Path(importlib.util.find_spec('vllm').origin).with_name('odd.py').write_text(repr(os.urandom(8)))\n"
    )
    before = starts(fleet, A)
    run = fleet.fails("site.yml", *ONLY_A, patch_bundles=[bundle])
    assert "a1 and a2 differ in vllm/odd.py" in run.text
    assert starts(fleet, A) == before


def test_verify_finds_a_dead_worker_and_lost_rules(fleet):
    fleet.shell("a2", "systemctl stop inferfleet-tiny")
    fleet.shell("b2", "systemctl stop inferfleet_watchdog.timer inferfleet_watchdog.service; nft flush ruleset")
    run = fleet.fails("playbooks/verify.yml", **release(fleet, "one"))
    assert run.failed == {*A, "b2"}
    assert "inferfleet-tiny.service: is not running" in run.text
    assert "its nftables rules are not in force" in run.text
    assert fleet.succeeds("site.yml", *ONLY_A, **release(fleet, "one")).states == dict.fromkeys(A, "updated")


def test_the_watchdog_restores_the_rules_and_restarts_a_worker_whose_head_has_died(fleet):
    fleet.shell("b2", "systemctl start inferfleet_watchdog.timer")
    before = fleet.invocation("a2", "tiny")
    fleet.shell("a1", "systemctl kill --signal KILL inferfleet-tiny")
    wait_for(lambda: "Paris" in answer(fleet, "a1"))
    assert fleet.invocation("a2", "tiny") != before
    assert "its head has ended" in fleet.shell("a2", "journalctl -u inferfleet_watchdog")
    wait_for(lambda: "inferfleet" in fleet.shell("b2", "nft list tables"))


def test_a_group_is_removed_as_one(fleet, traffic):
    assert fleet.succeeds("playbooks/remove.yml", *ONLY_A).states == dict.fromkeys(A, "removed")
    for host in A:
        assert fleet.shell(host, "nft list tables; ls /etc/inferfleet; pgrep -u inferfleet || true") == ""
