"""What counts as a failure, which one comes first, and what a log's form must not change."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inferfleet.controller.diagnosis import api, reports

WARNINGS = """\
WARNING 03-04 05:06:07 [_custom_ops.py:1] Failed to import from vllm._C with ModuleNotFoundError("No module named 'vllm._C'")
ERROR 03-04 05:06:07 [fa_utils.py:1] Cannot use FA version 2: FA2 is only supported on devices with compute capability >= 8
WARNING 03-04 05:06:07 [model.py:1] Your device doesn't support torch.bfloat16. Falling back to torch.float16.
[W304 05:06:07.1 socket.cpp:1] The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use).
"""  # noqa: E501
NOISE = """\
INFO 03-04 05:06:07 [utils.py:1] non-default args: {'served_model_name': ['CUDA out of memory']}
DEBUG 03-04 05:06:07 [__init__.py:1] ROCm platform is not available because: ModuleNotFoundError: No module named 'amdsmi'
ERROR 03-04 05:06:07 [config.py:1] Failed to import Triton kernels. Error: cannot import name 'a' from 'triton'
node:1:1 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory
INFO 03-04 05:06:07 [selector.py:1] Cannot use FlashAttention-2 backend for head size 72.
WARNING 03-04 05:06:07 [utils.py:1] NewModel has no vLLM implementation, falling back to Transformers implementation.
INFO 03-04 05:06:07 [utils.py:1] Port 8001 is already in use, trying port 8002
WARNING 03-04 05:06:07 [argparse_utils.py:1] With `vllm serve`, you should provide the model as a positional argument. The `--model` option will be removed.
INFO 03-04 05:06:07 [gpu_worker.py:1] Free memory on device (15.0/16.0 GiB) on startup. Desired GPU memory utilization is (0.9, 14.4 GiB).
ERROR 03-04 05:06:07 [cuda.py:1] NVLink detection failed. This is normal if your machine has no NVLink equipped.
UserWarning: Old Card does not support bfloat16 compilation natively, skipping
UserWarning: Attempting to use hipBLASLt on an unsupported architecture! Overriding blas backend to hipblas
Failed to load /e/torchao/_C_mxfp8.so: Could not load this library: /e/torchao/_C_mxfp8.so
loc("/e/attention.py":3:1): error: operation scheduled before its operands
KeyError: '/psm_0a1b2c3d'
Loading safetensors checkpoint shards:   0%\rLoading safetensors checkpoint shards: 100%
"""  # noqa: E501
WARM = "INFO 03-04 05:06:09 [core.py:1] init engine (profile, create kv cache, warmup model) took 9.00 seconds\n"
READY = "INFO:     Application startup complete.\n"
TRAFFIC = """\
INFO 03-04 05:07:00 [logger.py:1] Received request a: prompt: 'Why do I get RuntimeError: CUDA out of memory?'
ERROR 03-04 05:07:01 [serving.py:1] Traceback (most recent call last):
ERROR 03-04 05:07:01 [serving.py:1] ValueError: This model's maximum context length is 512 tokens.
INFO:     127.0.0.1:1 - "POST /v1/completions HTTP/1.1" 400 Bad Request
"""
STOP = """\
Stopping inferfleet-chat.service - vLLM deployment chat...
ERROR 03-04 05:08:00 [client.py:1] Engine core proc EngineCore died unexpectedly, shutting down client.
inferfleet-chat.service: Main process exited, code=killed, status=9/KILL
inferfleet-chat.service: Failed with result 'timeout'.
"""
TERMINATED = """\
INFO 03-04 05:08:00 launcher.py:1] Shutting down FastAPI HTTP server.
ERROR 03-04 05:08:00 engine.py:1] Traceback (most recent call last):
ERROR 03-04 05:08:00 engine.py:1]   File "/e/vllm/engine.py", line 1, in signal_handler
ERROR 03-04 05:08:00 engine.py:1] KeyboardInterrupt: MQLLMEngine terminated
ERROR 03-04 05:08:01 workers.py:1] Worker VllmWorkerProcess pid 9 died, exit code: -15
AttributeError: 'NoneType' object has no attribute 'close'
"""
INTERRUPTED = """\
Traceback (most recent call last):
  File "/e/vllm/a.py", line 1, in wait
asyncio.exceptions.CancelledError
During handling of the above exception, another exception occurred:
Traceback (most recent call last):
  File "/e/vllm/a.py", line 2, in main
KeyboardInterrupt
RuntimeError: Engine core initialization failed. See root cause above.
"""
AUTOTUNER = """\
2026-03-04 05:06:07,1 - WARNING - a.py:1 - [Autotuner]: Skipping tactic 3: [ERROR] Assertion failed: Error: no fit
2       0x7f00 /c/moe.so(+0x10) [0x7f00]
ERROR 03-04 05:06:07 [a.py:1] Error retrieving safetensors: Repo id must be in the form 'name': '/models/a'
UserWarning: Failed to load image Python extension: 'Could not load this library: /e/torchvision/image.so'
"""
OOM = """\
INFO 03-04 05:06:08 [runner.py:1] Model loading took 14.2 GiB
Traceback (most recent call last):
  File "/e/vllm/v1/worker/gpu_worker.py", line 3, in determine_available_memory
torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 16.00 GiB
RuntimeError: Engine core initialization failed. See root cause above.
"""
ODD = """\
Traceback (most recent call last):
  File "/e/vllm/outer.py", line 1, in main
  File "/e/vllm/inner.py", line 2, in divide
ZeroDivisionError: division by zero
RuntimeError: Engine core initialization failed. See root cause above.
"""
ENDED = "inferfleet-chat.service: Failed with result 'exit-code'.\n"
FORMS = {
    "journal": lambda line: f"Mar  4 05:06:07 node inferfleet-chat[42]: {line}\n",
    "journal-iso": lambda line: f"2026-03-04T05:06:07+0800 node python3[42]: {line}\n",
    "docker": lambda line: f"2026-03-04T05:06:07.123456789Z {line}\n",
    "docker-file": lambda line: json.dumps({"log": f"{line}\n", "stream": "stderr", "time": "2026-03-04"}) + "\n",
    "containerd": lambda line: f"2026-03-04T05:06:07.123456789+08:00 stderr F {line}\n",
    "kubectl": lambda line: f"[pod/vllm-0/vllm] {line}\n",
    "compose": lambda line: f"vllm-1  | {line}\n",
    "worker": lambda line: f"\x1b[1;36m(Worker_TP0 pid=7)\x1b[0;0m ERROR 03-04 05:06:07 [core.py:1] {line}\n",
    "rsyslog": lambda line: f"#033[1;36m(EngineCore pid=7)#033[0;0m {line}\n",
    "pasted": lambda line: f"[1;36m(EngineCore pid=7)[0;0m {line}\n",
    "colour-inside": lambda line: line.replace(" of ", " \x1b[31mof\x1b[0m ") + "\n",
    "web-page": lambda line: line.replace(" ", "\xa0") + "\n",
    "windows": lambda line: f"\ufeff{line}\r\n",
}


def kinds(found):
    return [finding["kind"] for finding in found]


@pytest.mark.parametrize(
    "log",
    [
        "",
        NOISE,
        WARNINGS + NOISE + READY,
        WARNINGS + NOISE + WARM,
        ODD.rpartition("Runtime")[0] + READY,
        READY + TRAFFIC,
        WARNINGS + READY + STOP,
        READY + TERMINATED,
        READY + 'INFO:     127.0.0.1:1 - "GET /a HTTP/1.1" 404 Not Found',
        INTERRUPTED,
        AUTOTUNER,
        "Platform plugin ascend is activated\n" + WARNINGS.splitlines()[0].replace("ModuleNotFound", "Import"),
    ],
    ids=[
        *("empty", "starting", "warnings", "warmed-up", "survived", "bad-request", "stopped", "terminated"),
        *("not-found", "interrupted", "autotuner", "ascend"),
    ],
)
def test_a_healthy_log_gives_no_finding(findings, log):
    assert findings(log) == []


@pytest.mark.parametrize("vendor", ["ascend", "kunlun", "iluvatar"])
def test_a_vendors_build_needs_no_stock_ops(findings, vendor):
    line = WARNINGS.splitlines()[0]
    assert (findings(line, vendor), kinds(findings(line))) == ([], ["vllm_c_missing"])


def test_the_ascend_plugin_needs_no_kernels_of_its_own(findings):
    assert findings("ERROR 03-04 05:06:07 [camem.py:1] Failed to import vllm_ascend_C:No module named 'a'") == []


def test_warnings_do_not_hide_the_cause(findings):
    assert kinds(findings(WARNINGS + NOISE + OOM)) == ["oom_profile_run"]


def test_a_cause_goes_before_what_another_rank_saw_of_it(findings):
    assert kinds(findings("RuntimeError: NCCL error: remote\n" + OOM)) == ["oom_profile_run"]


def test_a_repeated_message_is_one_finding(findings):
    assert kinds(findings(OOM + "Starting to load model\n" + OOM.splitlines()[3])) == ["oom_profile_run"]


def test_an_unknown_failure_shows_its_first_exception_and_the_next(findings):
    (only,) = findings(NOISE + ODD)
    assert only["cause"] == "No rule knows this failure: ZeroDivisionError: division by zero"
    assert only["evidence"].splitlines()[1:] == [ODD.splitlines()[4]]


def test_an_engine_that_kills_itself_is_not_said_to_lack_ram(findings):
    ending = "CRITICAL 03-04 05:06:07 core_client.py:1] Got fatal signal from worker processes\nKilled\n"
    assert kinds(findings(ending)) == ["unknown"]
    assert kinds(findings("Killed\n")) == ["host_out_of_memory"]


def test_an_unknown_refusal_of_pydantics_shows_its_message(findings):
    (only,) = findings("ValidationError: 1 validation error for ModelConfig\n  Value error, no such runner")
    assert "no such runner" in only["evidence"]


def test_a_later_crash_is_not_blamed_on_the_starts_warnings(findings):
    assert kinds(findings(WARNINGS + READY + TRAFFIC + ODD)) == ["unknown"]


def test_a_warning_that_the_engine_outlived_still_explains_its_symptom(findings):
    missing = "AttributeError: '_OpNamespace' '_moe_C' object has no attribute 'topk_softmax'"
    warning = "WARNING Failed to import from vllm._C with ImportError('libcudart.so.12: cannot open shared object')\n"
    assert kinds(findings(warning + WARM + missing)) == ["cuda_library_missing", "vllm_c_missing"]
    assert kinds(findings(warning + WARM + ODD)) == ["unknown"]


def test_curly_quotes_are_read_as_straight_ones(findings):
    assert kinds(findings("TypeError: \u2018type\u2019 object is not subscriptable")) == ["python_too_old"]


def test_a_vague_finding_does_not_hide_an_unknown_exception(findings):
    assert kinds(findings(ODD + "RuntimeError: NCCL error: remote")) == ["unknown"]


def test_a_crash_loop_is_judged_by_its_last_failed_start(book):
    found = api.diagnose((ODD + ENDED + OOM + ENDED + WARNINGS).encode(), book)
    assert (kinds(found["findings"]), found["recovered"]) == (["oom_profile_run"], False)
    assert "serve_deployments.chat.args" in found["findings"][0]["fix"]


@pytest.mark.parametrize("between", [ENDED, ""])
def test_a_restart_that_succeeded_is_said(book, between):
    found = api.diagnose((OOM + between + READY).encode(), book)
    assert (kinds(found["findings"]), found["recovered"]) == (["oom_profile_run"], True)


@pytest.mark.parametrize("log", [OOM, ODD, NOISE + READY + TRAFFIC], ids=["known", "unknown", "healthy"])
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_log_changes_nothing(findings, form, log):
    assert findings("".join(map(FORMS[form], log.splitlines()))) == findings(log)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, len(OOM)), st.sampled_from([b"\0", b"\xff", b"\x80", b"\x07", b"\x1b[0m"]))))
def test_stray_bytes_change_nothing(book, insertions):
    log = OOM.encode()
    for place, stray in sorted(insertions, reverse=True):
        log = log[:place] + stray + log[place:]
    assert api.diagnose(log, book) == api.diagnose(OOM.encode(), book)


def test_evidence_is_short_and_has_no_credentials(findings):
    log = "x" * 5000 + " OSError: We couldn't connect to https://me:s3cret@hub.invalid to load " + "y" * 5000
    evidence = findings(log)[0]["evidence"]
    assert evidence.startswith("...We couldn't connect to https://********@hub.invalid")
    assert len(evidence) < 500


def kept(problem, log):
    return [{"deployment": "chat", "vendor": "nvidia", "problem": problem, "log": log}]


def test_a_rollouts_cause_begins_with_the_diagnosis(book):
    cause = reports.explain_failure(kept("it died.", OOM), book, "it died.\nThe end")
    assert cause.startswith("oom_profile_run in chat: The weights (14.2 GiB) fit")
    assert cause.endswith("\nit died.\nThe end")


def test_the_release_before_and_the_next_try_do_not_confuse_a_failed_start(book):
    log = WARNINGS + READY + STOP + OOM + ENDED + "Starting inferfleet-chat.service - vLLM deployment chat...\n"
    assert reports.explain_failure(kept("it died.", log), book, "it died.").startswith("oom_profile_run in chat")


def test_a_probes_reply_is_diagnosed_too(book):
    problem = "failed probe 1: status 400: you must provide a chat template"
    assert reports.explain_failure(kept(problem, READY), book, problem).startswith("missing_chat_template in chat")


@pytest.mark.parametrize("failures", [[], kept("an earlier problem", OOM), kept("the reply lacks 'Paris'", READY)])
def test_a_cause_that_no_log_explains_stays_as_it_is(book, failures):
    assert reports.explain_failure(failures, book, "the reply lacks 'Paris'") == "the reply lacks 'Paris'"
