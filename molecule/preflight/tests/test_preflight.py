"""Refusals while real vLLM keeps answering, and a start that fails all the same."""

import httpx
import pytest
from lab.replicas import REAL_QUESTION

ANSWERS = "ls /var/lib/inferfleet/preflight"
UNKNOWN_FLAG = {"no-such-flag": True}


def assert_answers(fleet):
    url = fleet.url("cpu", 8000) + "/v1/chat/completions"
    assert "Paris" in httpx.post(url, json=REAL_QUESTION, timeout=120, trust_env=False).text


@pytest.fixture
def undisturbed(fleet):
    before = fleet.invocation("cpu", "smollm2")
    yield
    assert fleet.invocation("cpu", "smollm2") == before
    assert_answers(fleet)


def copy_of_the_model(fleet, name, damage):
    fleet.shell("cpu", f"cp -rL /opt/lab/smollm2 /srv/{name}; cd /srv/{name}; chmod -R u+w,a+rX .; {damage}")
    return f"/srv/{name}"


def test_the_engine_had_no_objection_to_the_running_release(fleet):
    assert len(fleet.shell("cpu", ANSWERS).split()) == 1


@pytest.mark.usefixtures("undisturbed")
def test_an_unknown_flag_and_an_unknown_architecture_are_refused_together(fleet):
    model = copy_of_the_model(fleet, "novel", "sed -i s/LlamaForCausalLM/NovelForCausalLM/ config.json")
    run = fleet.fails("site.yml", test_model=model, test_args=UNKNOWN_FLAG)
    assert run.states == {"cpu": "refused"}
    assert "unrecognized arguments: --no-such-flag" in run.text
    assert "['NovelForCausalLM'] are not supported" in run.text
    assert "preflight_waive: [architecture_unsupported, unknown_cli_flag]" in run.text
    assert "not_checked" not in run.text


@pytest.mark.usefixtures("undisturbed")
def test_truncated_weights_are_refused(fleet):
    run = fleet.fails("site.yml", test_model=copy_of_the_model(fleet, "cut", "truncate -s 100M model.safetensors"))
    assert run.states == {"cpu": "refused"}
    assert "model.safetensors is truncated" in run.text


@pytest.mark.usefixtures("undisturbed")
def test_a_dry_run_asks_the_engine_as_a_new_bundle_would_leave_it(fleet):
    anchor = '    parser.add_argument(\n        "--headless",'
    step = {
        "replace": "vllm/entrypoints/launchers/cli_args.py",
        "old": anchor,
        "new": f'    parser.add_argument("--no-such-flag", action="store_true")\n{anchor}',
    }
    before = fleet.shell("cpu", ANSWERS)
    run = fleet.succeeds("site.yml", "--check", test_args=UNKNOWN_FLAG, patch_bundles=[fleet.bundle("flag", step)])
    assert "not_checked" not in run.text
    assert fleet.shell("cpu", ANSWERS) == before


def test_a_waived_refusal_fails_at_the_start_and_is_diagnosed_from_the_journal(fleet):
    run = fleet.fails("site.yml", test_args={"max-model-len": 100000}, preflight_waive=["context_above_model_limit"])
    assert "waived: [context_above_model_limit]" in run.text
    assert run.states == {"cpu": "rolled back"}
    assert "context_above_model_limit in smollm2" in run.text
    assert_answers(fleet)
