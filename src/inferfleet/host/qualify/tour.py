"""The tour of the API. A route is asked only for what any model can do."""

from __future__ import annotations

import json
from typing import Any, Callable

from ..base.errors import FleetError
from ..base.records import Json
from ..serve.client import NoAnswer
from .server import GREEDY, Declined, Server, numbers
from .shapes import Reading

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
# One for each try: two tokens may tie, and then even a greedy answer differs.
TOWNS = ("Lisbon", "Chengdu", "Nairobi")
TOKENS = 8
# A reasoning model thinks first.
LONG_ANSWER = 512
STRUCTURE_FLAGS = ("structured-outputs-config", "guided-decoding-backend")
SCHEMA = {
    "type": "object",
    "properties": {"sky": {"type": "string", "enum": ["clear", "cloudy"]}},
    "required": ["sky"],
    "additionalProperties": False,
}
TOOL = {
    "name": "get_weather",
    "description": "Gives today's weather in a town.",
    "parameters": {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]},
}


def routes_of(server: Server) -> list[str]:
    """In order. Old engines and hosts without a compiler may not survive the last."""
    if not server.generates:
        return ["embeddings"] if server.embeds else []
    enabled = {
        "tools": bool(server.flags.switch("enable-auto-tool-choice")),
        "structured_output": any(flag in server.flags for flag in STRUCTURE_FLAGS),
        "embeddings": False,
    }
    return [name for name in ROUTES if enabled.get(name, True)]


def measure(server: Server, route: str) -> Reading:
    for town in TOWNS[:-1]:
        try:
            ROUTES[route](server, town)
            return {}
        except NoAnswer:
            raise
        except FleetError:
            continue
    ROUTES[route](server, TOWNS[-1])
    return {}


def _story(town: str) -> str:
    return f"The train from {town} was late again, and"


def _question(town: str, tokens: int = TOKENS) -> Json:
    messages = [{"role": "user", "content": f"What is the weather in {town} today?"}]
    return {**GREEDY, "messages": messages, "max_tokens": tokens}


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise FleetError(fault)


def _continuation(server: Server, town: str, **more: object) -> str:
    return str(server.complete(_story(town), TOKENS, ignore_eos=True, **more)["choices"][0]["text"])


def _said(message: Any) -> str:
    return "".join(message.get(key) or "" for key in ("reasoning", "reasoning_content", "content"))


def _completions(server: Server, town: str) -> None:
    reply = server.complete(_story(town), TOKENS, ignore_eos=True)
    _require(reply["choices"][0]["text"], "the completion is empty")
    count = reply["usage"]["completion_tokens"]
    _require(count == TOKENS, f"{TOKENS} tokens were asked for, and the usage counts {count}")


def _chat(server: Server, town: str) -> None:
    _require(_said(server.ask(CHAT, _question(town))["choices"][0]["message"]), "the answer is empty")


def _streaming(server: Server, town: str) -> None:
    request = {**GREEDY, "prompt": _story(town), "max_tokens": TOKENS, "ignore_eos": True}
    text = "".join(choice["text"] for choice in _stream(server, COMPLETIONS, request))
    _require(text == _continuation(server, town), "the streamed completion differs from the plain one")
    try:
        plain = server.ask(CHAT, _question(town))["choices"][0]["message"]
    except Declined:
        return
    text = "".join(_said(choice["delta"]) for choice in _stream(server, CHAT, _question(town)))
    # A parser holds text back until it knows what that is.
    is_parsed = "reasoning-parser" in server.flags or _said(plain) != plain["content"]
    _require(is_parsed or text.strip() == _said(plain).strip(), "the streamed chat answer differs from the plain one")


def _stream(server: Server, path: str, request: Json) -> list[Any]:
    lines = server.send(path, {**request, "stream": True}).split("\n")
    events = [line[len("data:") :].strip() for line in lines if line.startswith("data:")]
    _require(events[-1:] == ["[DONE]"], f"the stream of {path} does not end with [DONE]")
    chunks = [json.loads(event) for event in events[:-1]]
    _require(all("choices" in chunk for chunk in chunks), f"the stream of {path} holds an error")
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    _require(choices and choices[-1].get("finish_reason"), f"the stream of {path} gives no finish_reason")
    return choices


def _stop(server: Server, town: str) -> None:
    whole = _continuation(server, town)
    stop = whole[len(whole) // 2 :][:3]
    _require(stop, "the completion is empty")
    choice = server.complete(_story(town), TOKENS, ignore_eos=True, stop=[stop])["choices"][0]
    is_cut = choice["text"] == whole.partition(stop)[0] and choice["finish_reason"] == "stop"
    _require(is_cut, "the completion does not end before its stop string")


def _sampling(server: Server, town: str) -> None:
    hot = {"temperature": 1.5, "top_p": 0.99}
    one, other = (_continuation(server, town, **hot, top_k=50, seed=seed) for seed in (1, 2))
    _require(one != other, "a high temperature gives the same text for every seed")
    is_greedy = _continuation(server, town, **hot, top_k=1, seed=1) == _continuation(server, town)
    _require(is_greedy, "top_k of 1 does not give the greedy text")


def _tools(server: Server, town: str) -> None:
    request = {**_question(town, min(LONG_ANSWER, server.limit // 2)), "tool_choice": "auto"}
    request["messages"][0]["content"] += f" Use the tool {TOOL['name']}."
    reply = server.ask(CHAT, {**request, "tools": [{"type": "function", "function": TOOL}]})
    if not (calls := reply["choices"][0]["message"].get("tool_calls")):
        raise Declined("the answer holds no tool call")
    call = calls[0]["function"]
    _require(call["name"] == TOOL["name"] and "town" in json.loads(call["arguments"]), "the tool call is wrong")


def _structured_output(server: Server, town: str) -> None:
    form = {"type": "json_schema", "json_schema": {"name": "weather", "schema": SCHEMA}}
    reply = server.ask(CHAT, {**_question(town, min(LONG_ANSWER, server.limit // 2)), "response_format": form})
    if reply["choices"][0]["finish_reason"] == "length":
        raise Declined("the answer does not come to an end")
    answer = json.loads(reply["choices"][0]["message"]["content"])
    _require(answer in ({"sky": "clear"}, {"sky": "cloudy"}), "the answer does not follow its schema")


def _logprobs(server: Server, town: str) -> None:
    if not (found := server.complete(_story(town), TOKENS, ignore_eos=True, logprobs=1)["choices"][0].get("logprobs")):
        raise Declined("the engine gives no logprobs")
    chosen = numbers(found["token_logprobs"])
    _require(len(chosen) == TOKENS, f"{TOKENS} tokens have {len(chosen)} logprobs")
    best = [max(numbers(list(top.values()))) for top in found["top_logprobs"]]
    _require(all(top - 0.001 <= one <= 0.001 for one, top in zip(chosen, best)), "a greedy token is not the likeliest")


def _embeddings(server: Server, town: str) -> None:
    one, other = server.embed([town, _story(town)])
    _require(one != other, "different texts get the same vector")


ROUTES: dict[str, Callable[[Server, str], None]] = {
    "completions": _completions,
    "chat": _chat,
    "streaming": _streaming,
    "stop": _stop,
    "sampling": _sampling,
    "tools": _tools,
    "structured_output": _structured_output,
    "embeddings": _embeddings,
    "logprobs": _logprobs,
}
