"""A good and a bad upgrade of two real vLLM servers behind HAProxy."""

import pytest
from lab.replicas import REAL_QUESTION
from lab.traffic import Traffic

ARGS = {
    "enforce-eager": True,
    "max-model-len": 512,
    "max-num-seqs": 4,
    "kv-cache-memory-bytes": 268435456,
    "gpu-memory-utilization": 0.1,
}


@pytest.fixture
def traffic(fleet):
    with Traffic(fleet.url("gateway", 8080), "lab-key-0123456789", REAL_QUESTION, "Paris", clients=2) as running:
        yield running
    print(f"requests: {len(running.completed)} completed, {len(running.failed)} failed")
    assert running.failed == []
    assert len(running.completed) > running.clients


def test_a_good_upgrade(fleet, traffic):
    assert fleet.succeeds("site.yml", lab_vllm_args=ARGS).states == {"bi100": "updated", "cpu": "updated"}
    for host in ("bi100", "cpu"):
        assert "--max-model-len 512" in fleet.shell(host, "ps axww")


def test_a_bad_upgrade_stops_at_its_canary(fleet, traffic):
    before = fleet.invocation("cpu", "smollm2")
    # Preflight would refuse this before any canary.
    waiver = ["context_above_model_limit", "memory_fit"]
    run = fleet.fails("site.yml", lab_vllm_args={**ARGS, "max-model-len": 1_000_000}, preflight_waive=waiver)
    assert "max_model_len (1000000)" in run.text
    assert run.states == {"bi100": "rolled back", "cpu": "staged"}
    assert fleet.invocation("cpu", "smollm2") == before
    fleet.succeeds("playbooks/verify.yml", lab_vllm_args=ARGS)
