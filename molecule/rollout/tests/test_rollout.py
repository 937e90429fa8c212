"""Upgrades of a live fleet. The tests run in order, and each starts from the release that the last one left."""

import os
import signal
import time

import pytest
from lab.replicas import ANSWER, load, lossless_load, release, signatures, starts
from lab.system import podman

HOSTS = [f"{vendor}-{number}" for vendor in ("bi100", "cpu") for number in (1, 2, 3)]
CANARIES = {"bi100-1", "cpu-1"}
SOCKET = "/run/inferfleet-gateway/admin.sock"


@pytest.fixture
def traffic(fleet):
    with lossless_load(fleet) as running:
        yield running


def haproxy(fleet, command):
    connect = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect('{SOCKET}')"
    return fleet.shell("gateway", f'''python3 -c "{connect}; s.send(b'{command}\\n'); print(s.makefile().read())"''')


def servers(fleet):
    """HAProxy's own view: {host: (backend/server, status)}."""
    rows = [line.split(",") for line in haproxy(fleet, "show stat").splitlines()]
    return {host: (f"{row[0]}/{row[1]}", row[17]) for row in rows for host in HOSTS if row[1].startswith(f"{host}:")}


def out_of_service(fleet):
    found = servers(fleet)
    return {host for host in HOSTS if not found[host][1].startswith("UP")}


def wait_for(condition):
    deadline = time.monotonic() + 400
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def test_a_dry_run_prints_the_waves(fleet):
    before = starts(fleet)
    run = fleet.succeeds("site.yml", "--check", **release(fleet, "one"))
    assert "1. canary bi100-1, cpu-1: starts or restarts tiny; qualifies and bakes it - the patch_*" in run.text
    assert "3. wave" in run.text
    assert starts(fleet) == before


def test_a_good_upgrade_leaves_an_operators_drain_alone(fleet, traffic):
    server, _ = servers(fleet)["cpu-3"]
    haproxy(fleet, f"set server {server} state drain")
    fleet.shell("gateway", "systemctl reload inferfleet-gateway")
    run = fleet.succeeds("site.yml", **release(fleet, "one"))
    assert run.states == dict.fromkeys(HOSTS, "updated")
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")
    assert out_of_service(fleet) == {"cpu-3"}
    haproxy(fleet, f"set server {server} state ready")


# No check ahead of the start can see this one.
FAILS_UNDER_SYSTEMD = "import os\nif 'INVOCATION_ID' in os.environ:\n    raise ImportError('no kernel')"
BAD_RELEASES = {
    "will-not-start": ("SECONDS_TO_LOAD = 0.2", FAILS_UNDER_SYSTEMD, "ImportError: no kernel"),
    "fails-its-first-request": (f"return {ANSWER}", "raise RuntimeError('bad op')", "gave status 500"),
    "answers-wrongly": (ANSWER, '"The capital of France is Lyon."', "the reply lacks"),
}


@pytest.mark.parametrize("name", BAD_RELEASES)
def test_a_bad_release_stops_at_its_canaries(fleet, traffic, name):
    old, new, cause = BAD_RELEASES[name]
    before = starts(fleet)
    run = fleet.fails("site.yml", **release(fleet, name, old, new))
    assert cause in run.text
    assert run.states == {host: "rolled back" if host in CANARIES else "staged" for host in HOSTS}
    assert {host for host, start in starts(fleet).items() if start != before[host]} == CANARIES
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")
    assert out_of_service(fleet) == set()


def test_a_release_that_the_gateway_cannot_reach_is_rolled_back(fleet, traffic):
    run = fleet.fails("site.yml", "-l", "cpu-1,cpu-2", test_host="127.0.0.1", **release(fleet, "one"))
    assert run.states == {"cpu-1": "rolled back", "cpu-2": "staged"}
    assert out_of_service(fleet) == set()


def test_the_next_run_finishes_what_a_killed_controller_began(fleet, traffic):
    killed = fleet.start("site.yml", **release(fleet, "two"))
    wait_for(lambda: out_of_service(fleet) - CANARIES)
    wait_for(lambda: killed.log.read_text().count("wait for the servers to load") > 1)
    os.killpg(killed.process.pid, signal.SIGSTOP)
    held = out_of_service(fleet)
    second = fleet.fails("site.yml", "-l", ",".join(held), **release(fleet, "two"))
    assert "is switching this host" in second.text
    os.killpg(killed.process.pid, signal.SIGKILL)
    killed.wait()

    fleet.succeeds("site.yml", **release(fleet, "two"))
    assert signatures(fleet) == dict.fromkeys(HOSTS, "two")
    assert out_of_service(fleet) == set()


def test_rollback_undoes_both_runs_of_that_rollout_once(fleet, traffic):
    assert fleet.succeeds("playbooks/rollback.yml").states == dict.fromkeys(HOSTS, "undone")
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")
    assert fleet.succeeds("playbooks/rollback.yml").changed == set()
    assert "-e rollout_allow_undone=true" in fleet.fails("site.yml", **release(fleet, "two")).text
    assert fleet.succeeds("site.yml", **release(fleet, "one")).changed == set()


def test_verify_fails_a_stopped_gateway(fleet):
    fleet.shell("gateway", "systemctl stop inferfleet-gateway")
    run = fleet.fails("playbooks/verify.yml", "-l", "gateways", **release(fleet, "one"))
    fleet.shell("gateway", "systemctl start inferfleet-gateway")
    assert "HAProxy is not running" in run.text
    assert fleet.succeeds("playbooks/verify.yml", **release(fleet, "one")).changed == set()


def test_a_hotfix_takes_only_patches_stops_at_the_canaries_and_is_undone(fleet, traffic):
    hotfix = {**release(fleet, "hotfix"), "rollout_patches_only": True, "rollout_stop_after_canary": True}
    assert (
        "serve_* variables have changes" in fleet.fails("playbooks/upgrade.yml", **hotfix, test_args={"seed": 1}).text
    )
    before = starts(fleet)
    fleet.succeeds("playbooks/upgrade.yml", **hotfix)
    assert signatures(fleet) == {host: "hotfix" if host in CANARIES else "one" for host in HOSTS}
    fleet.succeeds("playbooks/rollback.yml")
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")
    assert {host for host, start in starts(fleet).items() if start != before[host]} == CANARIES


def test_replicas_outside_the_limit_count(fleet):
    run = fleet.fails("site.yml", "-l", "cpu-1", rollout_min_ready=6, **release(fleet, "three"))
    assert "tiny would have 5 ready, below its minimum of 6" in run.text


def test_a_host_killed_mid_wave_loses_only_its_own_requests_and_halts_the_rollout(fleet):
    with load(fleet) as running:
        run = fleet.start("site.yml", **release(fleet, "three"))
        wait_for(lambda: "cpu-1" in out_of_service(fleet))
        podman("stop", "--time=0", fleet.hosts["cpu-1"]["container"])
        states = run.wait(succeeds=False).states
    # Least-connections gives a host at most two of the six clients' requests.
    assert len(running.failed) <= 2
    assert states == {**dict.fromkeys(HOSTS, "staged"), "bi100-1": "updated", "cpu-1": "unreachable"}


def test_an_unreachable_gateway_halts_the_rollout(fleet):
    before = fleet.invocation("cpu-2", "tiny")
    podman("stop", "--time=0", fleet.hosts["gateway"]["container"])
    assert (
        "The gateway gateway is unreachable" in fleet.fails("site.yml", "-l", "cpu-2", **release(fleet, "three")).text
    )
    assert fleet.invocation("cpu-2", "tiny") == before
