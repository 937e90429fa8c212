"""The main job, on real vLLM."""

import httpx
import pytest
from lab.replicas import REAL_QUESTION

KEY = {"Authorization": "Bearer lab-key-0123456789"}
PATCHED = "vllm/entrypoints/serve/utils/fingerprint.py"
COREX = "/usr/local/corex-3.2.3/lib64/python3/dist-packages"
SYSTEM = "/usr/local/lib/python3.11/dist-packages"
UNIT = "/etc/systemd/system/inferfleet-smollm2.service"
MAIN_PID = "$(systemctl show --value -p MainPID inferfleet-smollm2)"


def ask(fleet, host, path="/v1/chat/completions", headers=KEY):
    return httpx.post(fleet.url(host, 8000) + path, json=REAL_QUESTION, headers=headers, timeout=120, trust_env=False)


def assert_patched_answer(fleet, host):
    reply = ask(fleet, host).json()
    assert "Paris" in reply["choices"][0]["message"]["content"]
    assert reply["system_fingerprint"].endswith("-patched-by-inferfleet")


@pytest.mark.parametrize(("host", "entry_point"), [("bi100", "openai.api_server"), ("cpu", "cli.main serve")])
def test_a_client_sees_the_patch_through_either_entry_point(fleet, host, entry_point):
    assert_patched_answer(fleet, host)
    assert entry_point in fleet.shell(host, "systemctl show --value -p ExecStart inferfleet-smollm2")


@pytest.mark.parametrize("host", ["bi100", "cpu"])
def test_no_route_runs_inference_without_the_key(fleet, host):
    for path in ("/v1/chat/completions", "/invocations", "/tokenize"):
        assert ask(fleet, host, path, headers={}).status_code == 401
    assert ask(fleet, host, "/invocations").status_code == 200
    assert "lab-key" not in fleet.shell(host, "ps axww; journalctl --all; systemctl show inferfleet-smollm2")


def test_both_installs_are_patched_under_every_alias(fleet):
    aliases = [f"/usr/local/corex/{lib}/python3/dist-packages" for lib in ("lib", "lib64")]
    sites = " ".join([COREX, *aliases, SYSTEM])
    assert fleet.shell("bi100", f"realpath {sites} | sort -u").split() == [COREX, SYSTEM]
    found = fleet.shell("bi100", f"for site in {sites}; do grep -c _signature $site/{PATCHED}; done")
    assert found.split() == ["1"] * 4


def test_the_server_is_unprivileged_and_sandboxed(fleet):
    assert fleet.shell("bi100", f"ps -o user:20= {MAIN_PID}") == "inferfleet"
    assert "NoNewPrivs:\t1" in fleet.shell("bi100", f"cat /proc/{MAIN_PID}/status")
    writable = f"nsenter -m -t {MAIN_PID} find /etc {COREX} /var/cache/inferfleet/smollm2 -maxdepth 0 -writable"
    assert fleet.shell("bi100", writable) == "/var/cache/inferfleet/smollm2"


def test_drift_is_named_and_repaired(fleet):
    fleet.succeeds("playbooks/verify.yml")
    # An edit that keeps the file's size and time.
    fleet.shell(
        "bi100", f"cd {COREX}; cp -p {PATCHED} /tmp/t; sed -i s/sign.f/repr\\(f/ {PATCHED}; touch -r /tmp/t {PATCHED}"
    )
    fleet.shell("bi100", f"rm {SYSTEM}/vllm/_signature.abi3.so")
    fleet.shell("cpu", f"echo '# mine' >> {UNIT}")

    verified = fleet.fails("playbooks/verify.yml")
    assert (verified.failed, verified.changed) == ({"bi100", "cpu"}, set())
    for path in (f"{COREX}/{PATCHED}", f"{SYSTEM}/vllm/_signature.abi3.so", UNIT):
        assert path in verified.text

    dry = fleet.succeeds("site.yml", "--check", "--diff")
    assert "+    return fingerprint and sign(fingerprint)" in dry.output
    assert "-# mine" in dry.output
    assert "repr(" in fleet.shell("bi100", f"cat {COREX}/{PATCHED}")

    before = {host: fleet.invocation(host, "smollm2") for host in ("bi100", "cpu")}
    assert fleet.succeeds("site.yml", "-l", "bi100_nodes").states == {"bi100": "updated"}
    assert fleet.invocation("bi100", "smollm2") != before["bi100"]
    assert_patched_answer(fleet, "bi100")

    # The server was started with the right unit, so mending the file restarts nothing.
    assert fleet.succeeds("site.yml").states == {"bi100": "unchanged", "cpu": "updated"}
    assert fleet.invocation("cpu", "smollm2") == before["cpu"]
    fleet.succeeds("playbooks/verify.yml")
