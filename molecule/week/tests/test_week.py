"""An operator's week, in a folder that `inferfleet init` made. Each test starts from what the last one left."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from lab.fleet import Playbook
from lab.replicas import KEY, QUESTION, lossless_load, release, signatures, starts
from lab.system import PROJECT, podman

HOSTS = ["cpu-1", "cpu-2", "boxed"]
NEW_KEY = "the-second-key-9876543210"


@pytest.fixture(scope="module")
def play(fleet):
    """Runs a playbook with the inventory as the week has left it, which `play.settings` holds."""
    folder = fleet.scratch / "my fleet"
    subprocess.run(["inferfleet", "init", folder], check=True)

    def run(name, *arguments, succeeds=True, **variables):
        playbook = "site.yml" if name == "site" else f"playbooks/{name}.yml"
        command = fleet.command(playbook, *arguments, **{**run.settings, **variables})
        env = {"INFERFLEET_CACHE": str(fleet.scratch / "cache")}
        ended = Playbook(command, fleet.scratch, folder, env).wait(succeeds)
        assert "0123456789" not in ended.output
        assert NEW_KEY not in ended.output
        return ended

    run.settings = {"lab_project": str(PROJECT)}
    return run


def status(fleet, host, key):
    url = fleet.url(host, 8080 if host == "gateway" else 8000) + "/v1/chat/completions"
    return httpx.post(url, json=QUESTION, headers={"Authorization": f"Bearer {key}"}, trust_env=False).status_code


def routed(fleet):
    """The hosts that answer some requests through the gateway, by its own log."""
    cursor = fleet.shell("gateway", "journalctl -n0 --show-cursor").rpartition(" ")[2]
    assert {status(fleet, "gateway", KEY) for _ in range(12)} == {200}
    log = fleet.shell("gateway", f"journalctl --sync; journalctl -u inferfleet-gateway --after-cursor='{cursor}'")
    return set(re.findall(r"model:tiny/([\w-]+):tiny \d", log))


def lines(run):
    print(f"lines: {len(run.output.splitlines())}")
    return len(run.output.splitlines())


def test_an_upgrade_is_reviewed_and_its_output_is_short(fleet, play):
    two = ["-l", "gateway,cpu-1,cpu-2"]
    assert lines(play("site", *two)) <= 25
    play.settings |= release(fleet, "one")
    dry = play("site", "--check", "--diff").output
    assert re.match(r"(\[WARNING\].*\n)*Rollout ", dry)
    assert dry.index("restarts tiny") < dry.index("vllm/answer.py: +1 -1") < dry.index("Paris. one")
    with lossless_load(fleet):
        run = play("site", *two)
        assert "TASK [" in play("site", "-v").output
    assert lines(run) <= 80
    assert "cpu-1: updated after" in run.output
    assert run.output.index("FLEET *") < run.output.index("PLAY RECAP")


def test_a_failure_names_its_cause_once(fleet, play):
    with lossless_load(fleet):
        run = play("site", "-l", "cpu-*", succeeds=False, **release(fleet, "wrong", new='"Lyon."'))
    assert run.states == {"cpu-1": "rolled back", "cpu-2": "staged"}
    assert (run.output.count("[ERROR]"), run.text.count("failed probe 1"), lines(run) <= 80) == (1, 1, True)


def test_a_key_is_added_and_dropped_with_no_restart(fleet, play):
    before, places = starts(fleet), ["gateway", *HOSTS]
    with lossless_load(fleet):
        for limit in ("gateway", "cpu-1"):
            assert "would keep none of its keys" in play("site", "-l", limit, test_keys=[NEW_KEY], succeeds=False).text
        play("site", "--diff", "-vvv", test_keys=[KEY, NEW_KEY])
    assert {status(fleet, place, key) for place in places for key in (KEY, NEW_KEY)} == {200}
    with lossless_load(fleet):
        # The clients are on the key that stays.
        play("site", test_keys=[KEY])
    assert ({status(fleet, place, NEW_KEY) for place in places}, starts(fleet)) == ({401}, before)


def test_a_drain_waits_and_outlives_a_run_and_a_reboot(fleet, play):
    long = {**QUESTION, "max_tokens": 1200, "ignore_eos": True}
    with ThreadPoolExecutor() as pool, lossless_load(fleet):
        url, headers = fleet.url("boxed", 8000) + "/v1/chat/completions", {"Authorization": f"Bearer {KEY}"}
        request = pool.submit(httpx.post, url, json=long, headers=headers, timeout=120, trust_env=False)
        run = play("drain", "-l", "boxed", rollout_reason="换风扇 {{ '{{' }} 1 }}")
        assert (request.done(), request.result().status_code, run.states) == (True, 200, {"boxed": "drained by hand"})
        assert play("drain", "-l", "boxed", rollout_reason="").changed <= {"boxed"}
        assert "below its minimum" in play("drain", "-l", "cpu-*", succeeds=False).text
        play.settings |= release(fleet, "two")
        assert re.search(r"Drained by \w+@\S+ since .* UTC: 换风扇 \{\{ 1 }}\.", play("site").text)
    podman("restart", fleet.hosts["gateway"]["container"])
    fleet.shell("gateway", "timeout 60 bash -c 'until curl -s localhost:8080; do sleep 0.5; done'")
    assert (routed(fleet), "换风扇" in play("verify").text) == ({"cpu-1", "cpu-2"}, True)
    with lossless_load(fleet):
        run = play("undrain", "-l", "boxed")
    assert (run.states, "Drained" in run.text, routed(fleet)) == ({"boxed": "undrained"}, False, set(HOSTS))


def test_a_restart_rolls(fleet, play):
    before = starts(fleet)
    assert set(play("restart", "--check").states.values()) == {"would change"}
    assert "no host of this run has tinny" in play("restart", rollout_deployments="tinny", succeeds=False).text
    with lossless_load(fleet):
        assert play("restart").states == dict.fromkeys(HOSTS, "restarted")
    assert set(before.values()).isdisjoint(starts(fleet).values())


def test_a_stopped_deployment_keeps_its_model_and_comes_back(fleet, play):
    stopped, weights = ["cpu-2", "boxed"], "ls -i /var/lib/inferfleet/models/*-*/"
    before = fleet.shell("cpu-2", weights)
    with lossless_load(fleet):
        play("site", test_stopped=stopped)
        assert [fleet.shell(host, "pgrep -cf '[v]llm.entrypoints' || :") for host in stopped] == ["0", "0"]
        assert (routed(fleet), "Stopped: tiny." in play("verify", test_stopped=stopped).text) == ({"cpu-1"}, True)
        # A second release, so that none is kept in which it served.
        play("site", "-l", "cpu-2", test_stopped=stopped, patch_bundles=[])
        play("prune", test_stopped=stopped)
        fleet.shell("cpu-2", "test -d /var/cache/inferfleet/tiny")
        play("site")
    assert (fleet.shell("cpu-2", weights), routed(fleet)) == (before, set(HOSTS))


def test_a_host_that_is_away_halts_nothing_and_returns_only_when_current(fleet, play):
    play.settings |= release(fleet, "three")
    with lossless_load(fleet):
        assert "below its minimum" in play("site", test_away=HOSTS, succeeds=False).text
        fleet.shell("cpu-1", "systemctl stop ssh; pkill sshd || :")
        assert play("site", test_away=["cpu-1"]).states == {"cpu-1": "away", "cpu-2": "updated", "boxed": "updated"}
        play("verify", test_away=["cpu-1"])
        fleet.shell("cpu-1", "systemctl start ssh")
        play("site", "-l", "cpu-1", succeeds=False, **release(fleet, "wrong", new='"Lyon."'))
        assert routed(fleet) == {"cpu-2", "boxed"}
        play("site")
    assert (routed(fleet), set(signatures(fleet).values())) == (set(HOSTS), {"three"})


def test_the_history_has_the_week(fleet, play):
    text = play("history", history_events=50).output
    own = text.partition("cpu-1:\n")[2].partition("cpu-2:\n")[0]
    events = [re.split("  +", line.strip()) for line in own.splitlines() if re.match(r"  \d", line)]
    assert [(event[1], event[4]) for event in events[:3]] == [
        ("updated", "-"),
        ("updated", "one"),
        ("rolled back", "wrong"),
    ]
    assert all(re.fullmatch(r"\d{8}T\d{6}Z \w+@\S+", " ".join(event[5:])) for event in events)
    assert ("drift 0.000" in own, "restarted" in own) == (True, True)
    assert (text.count("drained by hand"), "换风扇" in text) == (1, True)


def test_the_logs_are_merged_by_time(fleet, play):
    run = play("logs", logs_deployment="tiny", logs_minutes=60, logs_filter="startup complete")
    found = re.findall(r"^(\S+ \S+) (\S+) tiny \| (.*)", run.output, re.MULTILINE)
    assert (found, {host for _, host, _ in found}) == (sorted(found), set(HOSTS))
    assert all("startup complete" in text for *_, text in found)
    assert "only: tiny" in play("logs", logs_deployment="tinny", succeeds=False).text


def test_pruning_frees_what_is_unused_and_a_rollback_still_works(fleet, play):
    old = fleet.scratch / "cache/files" / ("a" * 64)
    old.parent.mkdir(parents=True, exist_ok=True)
    old.write_bytes(b"x" * (3 << 20))
    fleet.shell("boxed", "mkdir /var/cache/inferfleet/gone; head -c 5M /dev/zero >/var/cache/inferfleet/gone/kernels")
    with lossless_load(fleet):
        play("site", **release(fleet, "four"))
        play("site", "-l", "boxed", succeeds=False, **release(fleet, "wrong", new='"Lyon."'))
        dry = play("prune", "--check", prune_keep_days=0).text
        assert ("controller: would free 3.0 MiB" in dry, "boxed: would free 5." in dry, old.exists()) == (True,) * 3
        assert ("inferfleet-layer" in play("prune", prune_keep_days=0).text, old.exists()) == (True, False)
        assert play("prune", prune_keep_days=0).changed == set()
        play("rollback", "-l", "cpu-*")
        rollout = re.findall(r"updated .* four +(\S+)", play("history", "-l", "boxed").output)[-1]
        play("rollback", "-l", "boxed", rollout_undo=rollout)
    assert set(signatures(fleet).values()) == {"three"}


def test_hosts_are_retired_whether_or_not_they_answer(fleet, play):
    with lossless_load(fleet):
        assert "with -l" in play("retire", succeeds=False).text
        fleet.shell("cpu-1", "systemctl stop ssh; pkill sshd || :")
        assert play("retire", "-l", "cpu-1,boxed").states == {"cpu-1": "retired", "boxed": "removed"}
        assert routed(fleet) == {"cpu-2"}
        fleet.shell("cpu-2", "systemctl stop ssh; pkill sshd || :")
        assert "below its minimum" in play("retire", "-l", "cpu-2", succeeds=False).text
