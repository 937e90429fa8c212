"""vLLM's routes and reply shapes, as an ASGI application."""

from __future__ import annotations

import json
import time
import uuid
from argparse import Namespace
from http import HTTPStatus
from typing import Any, AsyncIterator

from . import habits
from .engine_client import Engine, EngineDeadError, count_tokens
from .http_server import Message, Receive, Send
from .version import __version__

GENERATING_PATHS = ("/v1/completions", "/v1/chat/completions", "/invocations")


class RequestError(Exception):
    """The status and the message."""


class Api:
    def __init__(self, options: Namespace, engine: Engine, key: str | None) -> None:
        self.options = options
        self.engine = engine
        self.key = key

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        route = (scope["method"], scope["path"])
        # Only /v1 is guarded, so /invocations gives inference to anyone.
        if route[0] != "OPTIONS" and route[1].startswith("/v1") and not self._has_key(scope):
            await _reply(send, 401, {"error": "Unauthorized"})
        elif route == ("GET", "/health"):
            await _reply(send, 503 if self.engine.dead else 200, "")
        elif route == ("GET", "/version"):
            await _reply(send, 200, {"version": __version__})
        elif route == ("GET", "/metrics"):
            await _reply(send, 200, self._metrics())
        elif route == ("GET", "/v1/models"):
            await _reply(send, 200, self._models())
        elif route[0] == "POST" and route[1] in GENERATING_PATHS:
            try:
                await self._complete(route[1], (await receive())["body"], send)
            except RequestError as error:
                await _reply(send, error.args[0], _error(*error.args))
            except EngineDeadError as error:
                await _reply(send, 500, _error(500, str(error)))
        else:
            await _reply(send, 404, {"detail": "Not Found"})

    def _has_key(self, scope: Message) -> bool:
        return not self.key or dict(scope["headers"]).get(b"authorization") == f"Bearer {self.key}".encode()

    def _metrics(self) -> str:
        labels = f'{{engine="0",model_name={json.dumps(self.options.served_model_name[0], ensure_ascii=False)}}}'
        return "".join(
            f"# TYPE vllm:{name} {'counter' if name.endswith('_total') else 'gauge'}\nvllm:{name}{labels} {value}\n"
            for name, value in self.engine.metrics.items()
        )

    def _models(self) -> Message:
        shared = {"object": "model", "created": int(time.time()), "owned_by": "vllm", "root": self.options.model}
        shared.update(parent=None, max_model_len=self.options.max_model_len)
        return {"object": "list", "data": [{"id": name, **shared} for name in self.options.served_model_name]}

    async def _complete(self, path: str, body: bytes, send: Send) -> None:
        try:
            request = dict(json.loads(body))
            chat = "messages" in request if path == "/invocations" else "chat" in path
            prompt = " ".join(str(item["content"]) for item in request["messages"]) if chat else str(request["prompt"])
            limit = int(request.get("max_completion_tokens") or request.get("max_tokens") or 0)
        except (ValueError, TypeError, KeyError) as error:
            raise RequestError(400, f"Invalid request: {error!r}") from error
        if request.get("model") and request["model"] not in self.options.served_model_name:
            raise RequestError(404, f"The model `{request['model']}` does not exist.")
        room = self.options.max_model_len - count_tokens(prompt)
        if max(limit, 1) > room:
            raise RequestError(400, f"This model's maximum context length is {self.options.max_model_len} tokens.")
        most = self.options.max_num_queued_reqs
        if most is not None and self.engine.unfinished >= most:
            raise RequestError(503, "The engine is busy, and takes no new request.")
        completion = _Completion(chat, self.options.served_model_name[0], count_tokens(prompt))
        limit = limit or (room if chat else 16)
        tokens = self.engine.generate(completion.head["id"], prompt, limit, bool(request.get("ignore_eos")))
        if not request.get("stream"):
            await _reply(send, 200, completion.whole([token async for token in tokens], self.options.reasoning_parser))
            return
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
        async for event in completion.events(tokens, bool((request.get("stream_options") or {}).get("include_usage"))):
            await send({"type": "http.response.body", "body": b"data: %s\n\n" % _json(event), "more_body": True})
        await send({"type": "http.response.body", "body": b"data: [DONE]\n\n"})


class _Completion:
    def __init__(self, chat: bool, model: str, prompt_tokens: int) -> None:
        self.chat = chat
        self.prompt_tokens = prompt_tokens
        self.head: Message = {
            "id": f"{'chatcmpl' if chat else 'cmpl'}-{uuid.uuid4().hex[:16]}",
            "object": "chat.completion" if chat else "text_completion",
            "created": int(time.time()),
            "model": model,
        }

    def whole(self, tokens: list[tuple[str, str | None]], reasoning_parser: str | None) -> Message:
        text = "".join(piece for piece, _ in tokens)
        content: Message = {"message": {"role": "assistant", "content": text}} if self.chat else {"text": text}
        if self.chat and reasoning_parser and text.startswith("<think>"):
            thought, _, said = text[len("<think>") :].partition("</think>")
            content["message"].update({habits.REASONING_FIELD: thought, "content": said or None})
        return {**self.head, "choices": _choices(content, tokens[-1][1]), "usage": self._usage(len(tokens))}

    async def events(self, tokens: AsyncIterator[tuple[str, str | None]], with_usage: bool) -> AsyncIterator[Message]:
        head = {**self.head, "object": "chat.completion.chunk"} if self.chat else self.head
        count = 0
        try:
            async for text, finish_reason in tokens:
                if self.chat and not count:
                    yield {**head, "choices": _choices({"delta": {"role": "assistant", "content": ""}}, None)}
                count += 1
                content: Message = {"delta": {"content": text}} if self.chat else {"text": text}
                yield {**head, "choices": _choices(content, finish_reason)}
        except EngineDeadError as error:
            yield _error(500, str(error))
            return
        if with_usage:
            yield {**head, "choices": [], "usage": self._usage(count)}

    def _usage(self, count: int) -> Message:
        total = self.prompt_tokens + count
        return {"prompt_tokens": self.prompt_tokens, "completion_tokens": count, "total_tokens": total}


def _choices(content: Message, finish_reason: str | None) -> list[Message]:
    return [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]


def _error(status: int, message: str) -> Message:
    kind = HTTPStatus(status).phrase.replace(" ", "").replace("Error", "") + "Error"
    return {"error": {"message": message, "type": kind, "param": None, "code": status}}


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


async def _reply(send: Send, status: int, content: str | Message) -> None:
    body, kind = (
        (content.encode(), b"text/plain") if isinstance(content, str) else (_json(content), b"application/json")
    )
    headers = [(b"content-type", kind), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
