"""The server's end of the engine process. As in vLLM, load and token counts move only when the engine steps."""

from __future__ import annotations

import asyncio
import json
import sys
from subprocess import PIPE
from typing import Any, AsyncGenerator

from . import habits
from .sampler import Output

# A step's line holds the scores of whole prompts.
LONGEST_LINE = 2**28


class EngineDeadError(Exception):
    def __init__(self) -> None:
        super().__init__("EngineCore encountered an issue. See stack trace (above) for the root cause.")


class Engine:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.dead = False
        self.was_missed = asyncio.Event()
        """A request has got status 500 for its death."""
        gauges = ("num_requests_running", "num_requests_waiting", habits.CACHE_GAUGE)
        self.metrics = dict.fromkeys((*gauges, "prompt_tokens_total", "generation_tokens_total"), 0.0)
        self._outputs: dict[str, asyncio.Queue[Any]] = {}

    @property
    def unfinished(self) -> int:
        return len(self._outputs)

    @classmethod
    async def start(cls, max_running: int, drains: bool, layout: dict[str, Any], caching: dict[str, Any]) -> Engine:
        arguments = json.dumps([max_running, drains, layout, caching])
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "vllm.engine_core", arguments, stdin=PIPE, stdout=PIPE, limit=LONGEST_LINE
        )
        assert process.stdout
        if not await process.stdout.readline():
            raise RuntimeError("Engine core initialization failed. See root cause above.")
        return cls(process)

    async def follow(self) -> None:
        """Hand out the engine's tokens until it ends."""
        assert self.process.stdout
        async for line in self.process.stdout:
            step = json.loads(line)
            self.metrics.update(
                num_requests_running=float(step["running"]), num_requests_waiting=float(step["waiting"])
            )
            self.metrics[habits.CACHE_GAUGE] = step.get("cache", 0.0)
            self.metrics["generation_tokens_total"] += sum("token" in output for output in step["outputs"].values())
            for name in step["outputs"].keys() & self._outputs.keys():
                self._outputs[name].put_nowait(step["outputs"][name])

    def fail_requests(self) -> None:
        self.dead = True
        for outputs in self._outputs.values():
            outputs.put_nowait(None)

    async def generate(self, name: str, job: dict[str, Any]) -> AsyncGenerator[Output, None]:
        if self.dead:
            raise EngineDeadError
        outputs = self._outputs[name] = asyncio.Queue()
        self._send(id=name, **job)
        uncounted, finish_reason = len(job["tokens"]), None
        try:
            while not finish_reason:
                output = await outputs.get()
                if output is None:
                    raise EngineDeadError
                self.metrics["prompt_tokens_total"] += uncounted
                uncounted = 0
                finish_reason = output["finish_reason"]
                yield output
        finally:
            del self._outputs[name]
            if not finish_reason:
                self._send(abort=name)

    def _send(self, **message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
