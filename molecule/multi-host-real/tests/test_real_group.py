"""Real vLLM across two hosts."""

import re

import httpx
from lab.groups import assert_only_members_get_in
from lab.replicas import REAL_QUESTION


def test_each_host_holds_a_stage_and_only_members_get_in(fleet):
    assert "VLLM::Worker_PP0" in fleet.shell("head", "ps axww")
    assert "VLLM::Worker_PP1" in fleet.shell("worker", "ps axww")
    assert_only_members_get_in(fleet, "head", "worker")


def test_it_answers_through_the_gateway(fleet):
    options = {"headers": {"Authorization": "Bearer lab-key-0123456789"}, "timeout": 120, "trust_env": False}
    reply = httpx.post(fleet.url("gateway", 8080) + "/v1/chat/completions", json=REAL_QUESTION, **options)
    assert "Paris" in reply.json()["choices"][0]["message"]["content"]


def test_verify_finds_a_dead_worker(fleet):
    fleet.shell("worker", "systemctl stop inferfleet-smollm2")
    run = fleet.fails("playbooks/verify.yml")
    assert run.failed == {"head", "worker"}
    assert "gives no completion" in run.text


def test_each_host_runs_a_data_parallel_replica_and_is_proved_by_its_own(fleet):
    replicas = {"test_args": {"data-parallel-size": 2, "data-parallel-size-local": 1}}
    fleet.succeeds("site.yml", rollout_allow_downtime=True, rollout_accept="bake", **replicas)
    assert "EngineCore_DP0" in fleet.shell("head", "ps axww")
    assert "EngineCore_DP1" in fleet.shell("worker", "ps axww")
    assert_only_members_get_in(fleet, "head", "worker")
    test_it_answers_through_the_gateway(fleet)
    metrics = fleet.shell("head", "curl -s http://127.0.0.1:8000/metrics")
    assert all(re.search(rf'generation_tokens_total{{engine="{rank}".* [1-9]', metrics) for rank in (0, 1))

    fleet.shell("worker", "pkill -STOP -f '^VLLM::EngineCore'")
    run = fleet.fails("playbooks/verify.yml", **replicas)
    assert "worker" in run.failed
    assert "gives no completion" in run.text
