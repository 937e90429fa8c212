"""Real vLLM, patched, in real docker."""

import httpx
from lab.replicas import REAL_QUESTION

LIBRARY = "/usr/local/corex/lib64/python3/dist-packages/vllm/_signature.abi3.so"


def test_a_client_sees_the_patch_and_its_library_is_mapped(fleet):
    url, key = fleet.url("docker", 8000) + "/v1/chat/completions", {"Authorization": "Bearer lab-key-0123456789"}
    reply = httpx.post(url, json=REAL_QUESTION, headers=key, timeout=120, trust_env=False).json()
    assert "Paris" in reply["choices"][0]["message"]["content"]
    assert reply["system_fingerprint"].endswith("-patched-by-inferfleet")
    fleet.shell("docker", f"docker exec inferfleet-smollm2 sh -c 'grep -q {LIBRARY} /proc/[0-9]*/maps'")
    fleet.succeeds("playbooks/verify.yml")


def test_preflight_asks_the_images_engine(fleet):
    before = fleet.invocation("docker", "smollm2")
    deployment = {"model": "/opt/lab/smollm2", "args": {"no-such-flag": 1}}
    run = fleet.fails("site.yml", serve_deployments={"smollm2": deployment}, rollout_allow_downtime=True)
    assert ("[unknown_cli_flag]" in run.text, fleet.invocation("docker", "smollm2")) == (True, before)
