"""The stand-in must fail as real vLLM does, or scenarios that pass on it prove nothing."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from lab import downloads, engines, pythons, tiny_model

from inferfleet.host.base import procfs

NEW = ("0.32.0", "vllm.entrypoints.cli.main", "serve")
OLD = ("0.6.3+corex.3.2.3", "vllm.entrypoints.openai.api_server", "--model")
QUESTION = {"messages": [{"role": "user", "content": "What is the capital of France?"}]}
LONG_STREAM = {"prompt": "Hi", "max_tokens": 60, "ignore_eos": True, "stream": True}


@dataclass
class Running:
    process: subprocess.Popen
    client: httpx.Client
    log: str

    def signal_engine(self, number):
        pid = self.process.pid
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), number)

    def metric(self, name):
        [line] = (line for line in self.client.get("/metrics").text.splitlines() if line.startswith(f"vllm:{name}{{"))
        return float(line.split()[-1])


@pytest.fixture
def start(tmp_path):
    def start(*flags, entry=NEW, answer="", **env):
        version, module, model_flag = entry
        shutil.copytree(downloads.unpacked(engines.standin_wheel(version)), tmp_path, dirs_exist_ok=True)
        with (tmp_path / "vllm/answer.py").open("a") as source:
            source.write(answer)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = [pythons.test_environment() / "bin/python", "-m", module, model_flag, tiny_model.folder()]
        process = subprocess.Popen(
            [*argv, "--host=127.0.0.1", f"--port={port}", *flags],
            env={"PYTHONPATH": str(tmp_path), **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        cleanup.enter_context(process)
        cleanup.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        log = ""
        while "startup complete" not in log and (line := process.stdout.readline()):
            log += line
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=20)
        return Running(process, cleanup.enter_context(client), log)

    with contextlib.ExitStack() as cleanup:
        yield start


@pytest.mark.parametrize("entry", [NEW, OLD], ids=["new", "old"])
def test_both_entry_points_answer_plain_and_streaming(start, entry):
    server = start("--served-model-name", "tiny", "-tp", "2", entry=entry)
    assert [model["id"] for model in server.client.get("/v1/models").json()["data"]] == ["tiny"]
    reply = server.client.post("/v1/chat/completions", json={"model": "tiny", **QUESTION}).json()
    assert reply["choices"][0]["message"]["content"] == "The capital of France is Paris."
    assert reply["usage"] == {"prompt_tokens": 6, "completion_tokens": 6, "total_tokens": 12}
    *events, last = server.client.post("/v1/chat/completions", json={"stream": True, **QUESTION}).text.split("\n\n")[
        :-1
    ]
    choices = [json.loads(event.removeprefix("data: "))["choices"][0] for event in events]
    assert "".join(choice["delta"]["content"] for choice in choices) == "The capital of France is Paris."
    assert (choices[-1]["finish_reason"], last) == ("stop", "data: [DONE]")
    assert server.metric("generation_tokens_total") == server.metric("prompt_tokens_total") == 12
    assert server.client.post("/v1/completions", json={"model": "other", "prompt": "Hi"}).status_code == 404
    assert server.client.post("/v1/completions", json={"prompt": "word " * 3000}).status_code == 400


@pytest.mark.parametrize(
    ("flags", "options", "cause"),
    [
        ((), {"entry": (OLD[0], *NEW[1:])}, "No module named 'vllm.entrypoints.cli'"),
        (("--shutdown-timeout=5",), {"entry": OLD}, "unrecognized arguments: --shutdown-timeout"),
        ((), {"answer": "raise OSError('no kernel')"}, "no kernel"),
    ],
)
def test_a_bad_release_does_not_start(start, flags, options, cause):
    server = start(*flags, **options)
    assert cause in server.log
    assert server.process.wait(20) != 0


def test_the_key_leaves_invocations_open(start):
    client = start(VLLM_API_KEY="secret").client
    assert client.get("/v1/models").status_code == 401
    assert client.get("/v1/models", headers={"Authorization": "Bearer secret"}).status_code == 200
    assert "Paris" in client.post("/invocations", json=QUESTION).text


def test_middleware_wraps_every_route(start):
    middleware = (
        "class Refuse:\n"
        "    def __init__(self, app): pass\n"
        "    async def __call__(self, scope, receive, send):\n"
        "        await send({'type': 'http.response.start', 'status': 403, 'headers': []})\n"
        "        await send({'type': 'http.response.body', 'body': scope['path'].encode()})\n"
    )
    reply = start("--middleware=vllm.answer.Refuse", answer=middleware).client.post("/invocations", json=QUESTION)
    assert (reply.status_code, reply.text) == (403, "/invocations")


def test_load_follows_a_stream_that_its_client_leaves(start):
    server = start()
    with server.client.stream("POST", "/v1/completions", json={**LONG_STREAM, "max_tokens": 2000}) as stream:
        lines = stream.iter_lines()
        next(lines)
        assert server.metric("num_requests_running") == 1
    while server.metric("num_requests_running"):
        time.sleep(0.05)
    assert server.metric("generation_tokens_total") < 2000


def test_sigterm_leaves_an_open_stream_hanging(start):
    server = start()
    request = {**LONG_STREAM, "max_tokens": 2000}
    with server.client.stream("POST", "/v1/completions", json=request, timeout=2) as stream:
        server.process.terminate()
        with pytest.raises(httpx.ReadTimeout):
            stream.read()
    assert server.process.wait(20) == 0


def test_sigterm_drains_with_a_shutdown_timeout(start):
    server = start("--shutdown-timeout=60")
    with server.client.stream("POST", "/v1/completions", json=LONG_STREAM) as stream:
        os.killpg(server.process.pid, signal.SIGTERM)
        assert stream.read().count(b'"text"') == 60
    assert server.process.wait(20) == 0


def test_an_engine_that_dies_fails_health_and_exits_0(start):
    server = start(answer="def answer(prompt): raise OSError('no kernel')")
    assert server.client.post("/v1/chat/completions", json=QUESTION).status_code == 500
    assert server.client.get("/health").status_code == 503
    assert server.process.wait(20) == 0


def test_a_frozen_engine_looks_healthy(start):
    server = start()
    server.signal_engine(signal.SIGSTOP)
    with pytest.raises(httpx.ReadTimeout):
        server.client.post("/v1/chat/completions", json=QUESTION, timeout=1)
    assert server.client.get("/health").status_code == 200


def test_the_old_engine_ignores_its_host_and_ends_itself_after_a_slow_step(start):
    server = start(entry=OLD, answer="SECONDS_PER_PROMPT_TOKEN = 1", VLLM_RPC_TIMEOUT="100")
    assert procfs.listening_addresses(server.client.base_url.port, [server.process.pid]) == {"0.0.0.0"}
    assert server.client.post("/v1/chat/completions", json=QUESTION).status_code == 500
    assert server.process.wait(20) == 0


def test_a_prefill_moves_only_the_cache_and_a_full_queue_turns_requests_away(start):
    server = start("--max-num-queued-reqs=1", answer="SECONDS_PER_PROMPT_TOKEN = 60")
    with server.client.stream("POST", "/v1/completions", json=LONG_STREAM):
        while not server.metric("kv_cache_usage_perc"):
            time.sleep(0.05)
        assert server.metric("prompt_tokens_total") == 0
        assert server.client.post("/v1/chat/completions", json=QUESTION).status_code == 503


def test_a_reply_that_ends_in_thought_has_no_content(start):
    server = start("--reasoning-parser=qwen3", answer="def answer(prompt): return '<think>Hm, so </think> Paris'")
    (choice,) = server.client.post("/v1/chat/completions", json={**QUESTION, "max_tokens": 2}).json()["choices"]
    assert choice["message"] == {"role": "assistant", "content": None, "reasoning": "Hm, so"}
