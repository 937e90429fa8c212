"""The shapes of a reply to completions or chat, whole and streamed."""

from __future__ import annotations

import time
import uuid
from argparse import Namespace
from typing import Any, AsyncIterator

from . import habits
from .http_server import Message
from .request import Generation
from .sampler import RUNNERS_UP, Output


class ScoresMissingError(Exception):
    """The engine scored only a part of the prompt."""


class Completion:
    def __init__(self, request: Generation, options: Namespace) -> None:
        self.request = request
        self.reasoning_parser = options.reasoning_parser
        self.head: Message = {
            "id": f"{'chatcmpl' if request.chat else 'cmpl'}-{uuid.uuid4().hex[:16]}",
            "object": "chat.completion" if request.chat else "text_completion",
            "created": int(time.time()),
            "model": options.served_model_name[0],
        }
        self.counts = [0] * len(request.prompts)
        self.offsets = [0] * len(request.prompts)

    async def whole(self, outputs: AsyncIterator[tuple[int, Output]]) -> Message:
        gathered: list[list[Output]] = [[] for _ in self.counts]
        async for index, output in outputs:
            gathered[index].append(output)
        choices = [self._choice(index, each) for index, each in enumerate(gathered)]
        return {**self.head, "choices": choices, "usage": self._usage()}

    async def events(self, outputs: AsyncIterator[tuple[int, Output]]) -> AsyncIterator[Message]:
        head = {**self.head, "object": "chat.completion.chunk"} if self.request.chat else self.head
        async for index, output in outputs:
            if self.request.chat and not self.counts[index]:
                delta = {"role": "assistant", "content": ""}
                yield {**head, "choices": [{"index": index, "delta": delta, "logprobs": None, "finish_reason": None}]}
            yield {**head, "choices": [self._choice(index, [output])]}
        if self.request.with_usage:
            yield {**head, "choices": [], "usage": self._usage()}

    def _choice(self, index: int, outputs: list[Output]) -> Message:
        request, first = self.request, not self.counts[index]
        self.counts[index] += len(outputs)
        shown = [] if request.echo_only else outputs
        text = "".join(output["text"] for output in shown)
        scored = [(output["token"], output.get("logprob")) for output in shown]
        if request.echo and first:
            text = "".join(request.prompts[index]) + text
            if request.logprobs is not None:
                if "prompt_logprobs" not in outputs[0]:
                    raise ScoresMissingError
                scored[:0] = zip(request.prompts[index], outputs[0]["prompt_logprobs"])
        reason = outputs[-1]["finish_reason"]
        if reason == "stop" and request.tool and not request.tool_was_named:
            reason = "tool_calls"
        content: Message = {"text": text}
        if request.chat:
            content = {"delta": self._delta(text, first)} if request.stream else {"message": self._message(text)}
        logprobs = None if request.logprobs is None else self._logprobs(index, scored, request.logprobs)
        ending = {"finish_reason": reason, "stop_reason": outputs[-1].get("stop_reason")}
        return {"index": index, **content, "logprobs": logprobs, **ending}

    def _message(self, text: str) -> Message:
        if self.request.tool:
            content = "" if self.request.tool_was_named else None
            return {"role": "assistant", "content": content, "tool_calls": [_call(self.request.tool, text)]}
        if self.reasoning_parser and text.startswith("<think>"):
            thought, _, said = text[len("<think>") :].partition("</think>")
            return {"role": "assistant", "content": said or None, habits.REASONING_FIELD: thought}
        return {"role": "assistant", "content": text}

    def _delta(self, text: str, first: bool) -> Message:
        if not self.request.tool:
            return {"content": text}
        call = _call(self.request.tool, text) if first else {"function": {"arguments": text}}
        return {"tool_calls": [{"index": 0, **call}]}

    def _logprobs(self, index: int, scored: list[tuple[str, Any]], wanted: int) -> Message:
        if self.request.chat:
            return {
                "content": [
                    {**_entry(*pair), "top_logprobs": [_entry(*top) for top in _top(*pair, wanted).items()][:wanted]}
                    for pair in scored
                ]
            }
        offsets = []
        for token, _ in scored:
            offsets.append(self.offsets[index])
            self.offsets[index] += len(token)
        return {
            "text_offset": offsets,
            "token_logprobs": [logprob for _, logprob in scored],
            "tokens": [token for token, _ in scored],
            "top_logprobs": [None if logprob is None else _top(token, logprob, wanted) for token, logprob in scored],
        }

    def _usage(self) -> Message:
        return usage(self.request.prompts, sum(self.counts))


def usage(prompts: list[list[str]], generated: int) -> Message:
    read = sum(map(len, prompts))
    return {"prompt_tokens": read, "completion_tokens": generated, "total_tokens": read + generated}


def _top(token: str, logprob: float, wanted: int) -> dict[str, float]:
    """Unlike a real model, this one finds whichever token came the likeliest."""
    ranked = [token, *(other for other in RUNNERS_UP[:wanted] if other != token)][: max(1, wanted)]
    return {each: logprob - rank for rank, each in enumerate(ranked)}


def _entry(token: str, logprob: float) -> Message:
    return {"token": token, "logprob": logprob, "bytes": list(token.encode())}


def _call(tool: Message, arguments: str) -> Message:
    function = {"name": tool["name"], "arguments": arguments}
    return {"id": f"chatcmpl-tool-{uuid.uuid4().hex[:16]}", "type": "function", "function": function}
