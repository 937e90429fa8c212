"""Lost records, hidden drift, busy engines and wrong blame. Each test leaves the fleet sound, on the bundle `one`."""

import contextlib
import json
import shlex
import threading
import time

import httpx
import pytest
from lab.replicas import KEY, lossless_load, release, signatures, starts

HOSTS = ["n1", "n2", "n3"]
QUICK = ("-l", "!old")
SITE = "/usr/local/lib/python3.11/dist-packages"
STATE = "/var/lib/inferfleet"
SLOW_PREFILL = {"replace": "vllm/answer.py", "old": "PROMPT_TOKEN = 0.0", "new": "PROMPT_TOKEN = 0.02"}


@pytest.fixture(scope="module")
def one(fleet):
    """With a prefill that takes time."""
    bundles = {"patch_bundles": [*release(fleet, "one")["patch_bundles"], fleet.bundle("slow", SLOW_PREFILL)]}
    fleet.succeeds("site.yml", **bundles)
    return bundles


def haproxy(fleet, command):
    connect = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('/run/inferfleet-gateway/admin.sock')"
    return fleet.shell("gateway", f'''python3 -c "{connect}; s.send(b'{command}\\n'); print(s.makefile().read())"''')


def wait_until_up(fleet, host):
    fleet.shell(host, "curl -sf --retry 60 --retry-all-errors --retry-delay 1 localhost:8000/health")


@contextlib.contextmanager
def long_prefill(fleet, host, seconds):
    body = {"model": "tiny", "prompt": "word " * 50 * seconds, "max_tokens": 1}
    url, replies = fleet.url(host, 8000) + "/v1/completions", []
    ask = {"json": body, "headers": {"Authorization": f"Bearer {KEY}"}, "trust_env": False, "timeout": 300}
    client = threading.Thread(target=lambda: replies.append(httpx.post(url, **ask).status_code))
    client.start()
    yield
    client.join()
    assert replies == [200]


def test_an_upgrade_without_records_rolls_or_is_refused_and_keeps_an_operators_drain(fleet, one):
    haproxy(fleet, "set server model:tiny/old:tiny state drain")
    with lossless_load(fleet):
        fleet.shell("gateway", f"rm {STATE}/gateway/registry.json {STATE}/gateway/setup.json")
        for host in HOSTS:
            fleet.shell(host, f"rm {STATE}/host.json")
        fleet.shell("n3", f"rm -r {STATE}/releases")
        before = starts(fleet)
        refused = fleet.fails("site.yml", *QUICK, rollout_min_ready=1, **release(fleet, "two"))
        assert refused.states == {"n1": "staged", "n2": "staged", "n3": "refused"}
        assert refused.text.count("halted because of n3") == 2
        fleet.succeeds("site.yml", "-l", "n3", **one)
        assert starts(fleet) == before
        assert "1. canary" in fleet.succeeds("site.yml", *QUICK, **release(fleet, "two")).text
        current = f"""$(python3 -c 'import json; print(json.load(open("{STATE}/host.json"))["current"])')"""
        fleet.shell("n1", f"rm {STATE}/releases/{current}.json")
        fleet.succeeds("site.yml", *QUICK, **release(fleet, "two"))
        fleet.succeeds("playbooks/rollback.yml", *QUICK)
    assert "an operator drained tiny" in fleet.succeeds("playbooks/verify.yml", **one).text
    haproxy(fleet, "set server model:tiny/old:tiny state ready")


def test_an_engine_that_answers_wrongly_is_refused_until_it_is_put_back_or_accepted(fleet, one):
    hook = "import vllm.answer; vllm.answer.answer = lambda _: 'Lyon'"
    fleet.shell("n1", f"echo {shlex.quote(hook)} > {SITE}/hook.pth; systemctl restart inferfleet-tiny")
    fleet.shell("n2", f"chmod 600 {SITE}/vllm/answer.py")
    wait_until_up(fleet, "n1")
    found = fleet.fails("playbooks/verify.yml", **one)
    assert ("hook.pth: was added" in found.text, "fails probe 1" in found.text) == (True, True)
    assert fleet.fails("site.yml", **one).states["n1"] == "refused"
    fleet.shell("n1", f"rm {SITE}/hook.pth")
    fleet.shell("n3", f"echo '# mine' >> {SITE}/vllm/options.py")
    fleet.succeeds("site.yml", engine_accept_changes=True, **one)
    assert signatures(fleet)["n1"] == "one"
    assert fleet.shell("n2", f"stat -c %a {SITE}/vllm/answer.py") == "644"
    fleet.succeeds("playbooks/verify.yml", **one)


def test_a_long_prefill_restarts_nothing(fleet, one):
    before = starts(fleet)
    # Over the 30 s after which 0.6.3 would end itself by default.
    with long_prefill(fleet, "n1", 35), long_prefill(fleet, "n2", 35):
        run = fleet.fails("site.yml", "-l", "n1,n2", **one)
    assert run.states == {"n1": "unchanged", "n2": "refused"}
    assert ("working on other requests" in run.text, "busy with one long step" in run.text) == (True, True)
    assert starts(fleet) == before


def test_a_server_that_keeps_crashing_is_found_and_left_alone(fleet, one):
    for _ in range(3):
        fleet.shell("n3", "systemctl kill -s KILL inferfleet-tiny; sleep 1")
        wait_until_up(fleet, "n3")
    before = starts(fleet)
    assert "has ended by itself 3 time(s)" in fleet.fails("playbooks/verify.yml", "-l", "n3", **one).text
    assert (fleet.fails("site.yml", "-l", "n3", **one).states, starts(fleet)) == ({"n3": "refused"}, before)
    fleet.shell("n3", "systemctl reset-failed inferfleet-tiny")
    fleet.succeeds("playbooks/verify.yml", "-l", "n3", **one)


def test_a_server_that_ignores_its_host_is_rolled_back_once_its_port_is_free(fleet, one):
    time.sleep(5)
    assert fleet.shell("old", "ss -Htan state time-wait sport = 8000")
    with lossless_load(fleet):
        run = fleet.fails("site.yml", "-l", "old", test_change={"host": "127.0.0.1"}, **one)
    assert run.states == {"old": "rolled back"}
    assert "listens on 0.0.0.0, and its `host` is 127.0.0.1" in run.text


def test_the_right_host_is_blamed(fleet, one):
    fleet.shell("n1", "systemctl stop inferfleet-tiny")
    assert fleet.fails("playbooks/verify.yml", **one).failed == {"n1"}
    run = fleet.fails("site.yml", "-l", "n2", rollout_min_ready=3, **release(fleet, "three"))
    assert "not ready: n1" in run.text

    fleet.shell("gateway", "systemctl stop inferfleet-gateway")
    assert fleet.fails("playbooks/verify.yml", "-l", "n1,gateway", **one).states == {"n1": "down", "gateway": "failed"}
    fleet.shell("gateway", "systemctl start inferfleet-gateway")

    # A closed port on loopback.
    lost = fleet.scratch / "lost.json"
    lost.write_text(json.dumps({"gateways": {"hosts": {"gateway": {"ansible_port": 1}}}}))
    run = fleet.fails("site.yml", "-i", str(lost), "-l", "n1,n2", **one)
    assert run.states == {"n1": "skipped", "n2": "unchanged", "gateway": "unreachable"}
    run = fleet.fails("playbooks/verify.yml", "-i", str(lost), "-l", "n2,n3", **one)
    assert run.states == {"n2": "ok", "n3": "ok", "gateway": "unreachable"}
    fleet.succeeds("site.yml", **one)


def test_a_drained_fleet_fails_as_its_clients_do(fleet, one):
    servers = [f"set server model:tiny/{host}:tiny state" for host in [*HOSTS, "old"]]
    haproxy(fleet, ";".join(f"{server} drain" for server in servers))
    runs = [fleet.fails("playbooks/verify.yml", **one), fleet.fails("site.yml", "-l", "n1", **one)]
    haproxy(fleet, ";".join(f"{server} ready" for server in servers))
    assert [run.states["gateway"] for run in runs] == ["failed", "failed"]
    assert all("tiny has 0 ready, below its minimum of 2" in run.text for run in runs)
    assert runs[1].states["n1"] == "unchanged"


def test_a_change_of_key_is_not_rolled_back_under_the_gateway(fleet, one):
    rekeyed = {**one, "serve_api_key": "lab-key-new", "rollout_allow_downtime": True}
    assert "got status 401" in fleet.fails("site.yml", "-l", "gateway", **rekeyed).text
    fleet.shell("old", "systemctl stop inferfleet-tiny")
    assert "lab-key" not in fleet.succeeds("site.yml", "-vvv", *QUICK, **rekeyed).output
    before = starts(fleet)
    assert "going back would change a key" in fleet.fails("playbooks/rollback.yml", *QUICK, **rekeyed).text
    assert starts(fleet) == before
    fleet.succeeds("site.yml", **one, rollout_allow_downtime=True)


def test_a_low_port_and_an_engine_on_the_shared_path_can_be_served_and_dropped(fleet, one):
    alone = ("site.yml", "-l", "n1")
    fleet.succeeds("playbooks/remove.yml", "-l", "n1")
    fleet.shell("n1", f"mkdir /opt/vendor; cp -a {SITE}/vllm* /opt/vendor; rm -r {SITE}/vllm*")
    rights = dict.fromkeys(["AmbientCapabilities", "CapabilityBoundingSet"], "CAP_NET_BIND_SERVICE")
    moved = {**release(fleet, "moved"), "serve_env": {"PYTHONPATH": "/opt/vendor"}}
    assert "answers on port 80 " in fleet.succeeds(*alone, test_change={"port": 80, "systemd": rights}, **moved).text
    fleet.succeeds(*alone, serve_deployments={}, **moved)
    assert "tiny" not in fleet.shell("n1", "ls /etc/systemd/system")
