"""The stand-in must fail as real vLLM does, or scenarios that pass on it prove nothing."""

import base64
import json
import math
import os
import signal
import struct
import time
from statistics import mean

import httpx
import pytest
from controller.standin import NEW, OLD, QUESTION, SCORE, only_choice

from inferfleet.host.base import procfs

LONG_STREAM = {"prompt": "Hi", "max_tokens": 60, "ignore_eos": True, "stream": True}
CITY = {"type": "object", "properties": {"city": {"type": "string"}, "unit": {"enum": ["C", "F"]}}}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
NAMED = {"tools": TOOLS, "tool_choice": {"type": "function", "function": {"name": "weather"}}}
both_versions = pytest.mark.parametrize("entry", [NEW, OLD], ids=["new", "old"])


def streamed(reply):
    *events, last = (line.removeprefix("data: ") for line in reply.text.split("\n\n")[:-1])
    assert last == "[DONE]"
    return [choice for event in events for choice in json.loads(event)["choices"]]


def words(count, word="word"):
    return " ".join(f"{word}{number}" for number in range(count))


@both_versions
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
    assert "EngineCore encountered an issue" in server.chat(stream=True).text
    assert server.client.get("/health").status_code == 503
    assert server.chat(stream=True).status_code == 500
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
    (choice,) = server.client.post("/v1/chat/completions", json={**QUESTION, "max_tokens": 3}).json()["choices"]
    assert choice["message"] == {"role": "assistant", "content": None, "reasoning": "Hm, so"}


@both_versions
def test_echo_scores_each_prompt_of_a_list(start, entry):
    server = start(entry=entry)
    reply = server.complete(["One two three", "你好"], **{**SCORE, "logprobs": 2}).json()
    english, chinese = (choice["logprobs"] for choice in reply["choices"])
    assert [choice["text"] for choice in reply["choices"]] == ["One two three", "你好"]
    assert (english["tokens"], english["text_offset"]) == (["One", " two", " three"], [0, 3, 7])
    assert english["token_logprobs"][0] is english["top_logprobs"][0] is None
    assert chinese["top_logprobs"][1] == {"好": (score := chinese["token_logprobs"][1]), " amber": score - 1}
    assert reply["usage"] == {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}
    assert server.scores("One two three", max_tokens=1)[:-1] == english["token_logprobs"]
    assert server.scores("Six two three")[2] != english["token_logprobs"][2]
    tokenized = server.client.post("/tokenize", json={"prompt": "One two three"}).json()
    assert (tokenized["count"], tokenized["max_model_len"]) == (3, 2048)
    assert server.scores(tokenized["tokens"]) == english["token_logprobs"]


def test_generated_tokens_score_the_same_as_a_prompt(start):
    server = start(answer="SECONDS_PER_TOKEN = 0")
    for prompt in ("It was late", "今天天气很好，", "def f(x):\n    return x[0]\n"):
        for sampling in ({}, {"temperature": 1, "seed": 1}):
            made = only_choice(server.complete(prompt, logprobs=0, max_tokens=24, ignore_eos=True, **sampling))
            assert server.scores(prompt + made["text"])[-24:] == made["logprobs"]["token_logprobs"]


@pytest.mark.parametrize(
    ("drift", "expected"),
    [
        ("0.2", (0.2, 0.2, 0)),
        ("0.2 * decoding", (0, 0, 0.2)),
        ("0.9 * (position > 256)", (0, 0.9, 0)),
        ("0.02", (0.02, 0.02, 0)),
    ],
)
def test_a_patch_moves_the_numbers_and_not_the_words(start, drift, expected):
    def distance(one, other):
        return mean(abs(a - b) for a, b in zip(one, other, strict=True))

    stock = start().scores(words(500))
    server = start(drift=drift, answer="SECONDS_PER_TOKEN = 0")
    patched = server.scores(words(500))
    made = only_choice(server.complete("Hi", logprobs=1, max_tokens=50, ignore_eos=True))
    assert made["text"] == "This is the stand-in engine." * 10
    fresh, rescored = made["logprobs"]["token_logprobs"], server.scores("Hi" + made["text"])[1:]
    assert fresh[0] == rescored[0], "the first token comes from the prefill"
    decoding = distance(fresh, rescored)
    found = (distance(stock[1:257], patched[1:257]), distance(stock[257:], patched[257:]), decoding)
    assert found == pytest.approx(expected, rel=0.15)


def test_limits_are_refused_and_long_prompts_are_not(start):
    server = start("--max-logprobs=0", "--max-model-len=8000")
    assert server.complete("Hi", **SCORE).status_code == 400
    assert server.complete("Hi", max_tokens=0).status_code == 400
    assert server.complete("Hi", max_tokens=2, min_tokens=3).status_code == 400
    assert len(server.scores(words(7999), logprobs=0)) == 7999
    assert "length is 8000 tokens" in server.complete(words(7999), max_tokens=2).json()["error"]["message"]


@pytest.mark.parametrize("wish", [{"ignore_eos": True}, {"min_tokens": 10}])
def test_each_wanted_token_comes_and_takes_its_time(start, wish):
    reply = start().complete("Hi", max_tokens=10, **wish)
    assert (reply.json()["usage"]["completion_tokens"], only_choice(reply)["finish_reason"]) == (10, "length")
    assert reply.elapsed.total_seconds() >= 0.2


def test_a_stop_string_cuts_the_text_across_tokens(start):
    server = start()
    request = {"stop": ["never", "he sta"], "max_tokens": 2000, "ignore_eos": True}
    whole = only_choice(server.complete("Hi", **request))
    assert (whole["text"], whole["finish_reason"], whole["stop_reason"]) == ("This is t", "stop", "he sta")
    pieces = streamed(server.complete("Hi", stream=True, **request))
    assert ("".join(piece["text"] for piece in pieces), pieces[-1]["finish_reason"]) == ("This is t", "stop")
    assert only_choice(server.chat(stop="Lyon"))["message"]["content"] == "The capital of France is Paris."
    assert server.metric("num_requests_running") == 0


def test_a_seed_decides_what_is_sampled(start):
    server = start()
    one, again, two = (only_choice(server.complete("Hi", temperature=0.7, seed=seed))["text"] for seed in (1, 1, 2))
    assert one == again != two
    assert only_choice(server.complete("Hi", temperature=1, top_k=1))["text"] == "This is the stand-in engine."


def test_chat_gives_logprobs(start):
    entries = only_choice(start().chat(logprobs=True, top_logprobs=2, max_tokens=2))["logprobs"]["content"]
    assert [[top["token"] for top in entry["top_logprobs"]] for entry in entries] == [
        ["The", " amber"],
        [" capital", " amber"],
    ]


def test_an_embedding_model_gives_vectors_that_a_patch_turns(start):
    def embed(server, **fields):
        return [item["embedding"] for item in server.client.post("/v1/embeddings", json=fields).json()["data"]]

    def cosine(one, other):
        return sum(a * b for a, b in zip(one, other, strict=True))

    server = start("--runner", "pooling")
    cat, dog = embed(server, input=["A cat", "A dog"])
    assert math.hypot(*cat) == pytest.approx(1)
    assert cosine(cat, dog) < 0.6
    [packed] = embed(server, input="A cat", encoding_format="base64")
    assert struct.unpack("<32f", base64.b64decode(packed)) == pytest.approx(cat)
    assert server.complete("Hi").status_code == server.chat().status_code == 404
    [turned] = embed(start("--task=embed", entry=("0.9.2", *NEW[1:]), drift="0.2"), input="A cat")
    assert cosine(cat, turned) == pytest.approx(0.98, abs=0.01)


def test_the_old_engine_knows_an_embedding_model_by_its_architecture(start, tmp_path):
    (tmp_path / "config.json").write_text('{"architectures": ["MistralModel"], "max_position_embeddings": 64}')
    server = start(entry=OLD, model=tmp_path)
    assert server.complete("Hi").status_code == 500
    assert server.client.post("/v1/embeddings", json={"input": "A cat"}).json()["usage"]["total_tokens"] == 2


@pytest.mark.parametrize(
    ("entry", "expected"), [(NEW, [400, 400, 200, 200, 404]), (OLD, [200, 400, 400, 400, 400])], ids=["new", "old"]
)
def test_the_versions_refuse_different_requests(start, entry, expected):
    server = start("--tool-call-parser=hermes", entry=entry)
    replies = [
        server.chat(**NAMED),
        server.chat(tools=TOOLS),
        server.chat(tools=TOOLS, tool_choice="none"),
        server.complete("Hi", return_token_ids=True),
        server.client.post("/v1/embeddings", json={"input": "Hi"}),
    ]
    assert [reply.status_code for reply in replies] == expected
    assert ("message" in replies[1].json()) == (entry is OLD)


def test_tools_are_called_by_name_or_by_choice(start):
    server = start("--enable-auto-tool-choice", "--tool-call-parser=hermes")
    named = only_choice(server.chat(**NAMED))
    [call] = named["message"]["tool_calls"]
    arguments = '{"city": "Paris", "unit": "C"}'
    assert (call["function"], named["finish_reason"]) == ({"name": "weather", "arguments": arguments}, "stop")
    _, *pieces = streamed(server.chat(**NAMED, stream=True))
    assert "".join(piece["delta"]["tool_calls"][0]["function"]["arguments"] for piece in pieces) == arguments
    assert only_choice(server.chat(tools=TOOLS))["message"]["content"] == "The capital of France is Paris."
    chosen = only_choice(server.chat(tools=TOOLS, messages=[{"role": "user", "content": "How is the weather?"}]))
    assert chosen["finish_reason"] == "tool_calls"


@pytest.mark.parametrize(
    ("entry", "flag"),
    [(NEW, '--structured-outputs-config={"backend": "xgrammar"}'), (OLD, "--guided-decoding-backend=outlines")],
    ids=["new", "old"],
)
def test_a_reply_follows_a_schema(start, entry, flag):
    wish = {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}}
    choice = only_choice(start(flag, entry=entry).chat(response_format=wish, temperature=1))
    assert json.loads(choice["message"]["content"]) == {"city": "Paris", "unit": "C"}


@pytest.mark.parametrize(
    ("entry", "flag"),
    [(NEW, "--enable-prefix-caching"), (OLD, "--enable-chunked-prefill"), (OLD, "--no-enable-prefix-caching")],
)
def test_a_prompt_can_be_scored_twice(start, entry, flag):
    server = start(flag, entry=entry)
    assert server.scores(words(600)) == server.scores(words(600))


def test_scoring_a_cached_prefix_kills_the_old_engine(start):
    server = start("--enable-prefix-caching", entry=OLD)
    assert server.scores(words(16, "short")) == server.scores(words(16, "short"))
    made = only_choice(server.complete("Hi", max_tokens=20, ignore_eos=True))["text"]
    assert server.complete("Hi" + made, logprobs=1).status_code == 200
    assert server.complete("Hi" + made, **SCORE).status_code == 500
    assert server.process.wait(20) == 0
    assert "AssertionError" in server.process.stdout.read()


def test_a_prefix_cached_before_the_last_chunk_fails_only_the_request(start):
    server = start("--enable-prefix-caching", "--enable-chunked-prefill", entry=OLD)
    assert len(server.scores(words(40))) == 40
    assert server.complete(words(600), **SCORE).status_code == 500
    assert server.complete("Hi").status_code == 200
