"""A bounded stream of plain and streaming requests through a lab's gateway."""

import json
import threading
import time
from dataclasses import dataclass, field
from types import TracebackType
from typing import Self

import httpx

MAX_SECONDS = 1200
MAX_REQUESTS_EACH = 3000
PAUSE_SECONDS = 0.1


@dataclass
class Traffic:
    """Runs for the length of a `with` block. Every reply must be whole and hold `expect`."""

    url: str
    key: str
    request: dict[str, object]
    expect: str
    clients: int = 4
    completed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    failed_later: int = 0
    """How many of the failed requests were sent after another had failed."""

    def __enter__(self) -> Self:
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._send, args=(n % 2 == 1,)) for n in range(self.clients)]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _send(self, stream: bool) -> None:
        deadline = time.monotonic() + MAX_SECONDS
        headers = {"Authorization": f"Bearer {self.key}"}
        # No retries: they would hide what is being counted.
        with httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False) as client:
            for _ in range(MAX_REQUESTS_EACH):
                is_later = bool(self.failed)
                try:
                    reply = client.post("/v1/chat/completions", json={**self.request, "stream": stream})
                    text = _streamed(reply.raise_for_status()) if stream else _plain(reply.raise_for_status())
                    (self.completed if self.expect in text else self.failed).append(text)
                except (httpx.HTTPError, LookupError, ValueError) as error:
                    self.failed.append(repr(error))
                    self.failed_later += is_later
                if self._done.wait(PAUSE_SECONDS) or time.monotonic() > deadline:
                    return


def _plain(reply: httpx.Response) -> str:
    return str(reply.json()["choices"][0]["message"]["content"])


def _streamed(reply: httpx.Response) -> str:
    *events, last = [line.removeprefix("data: ") for line in reply.text.splitlines() if line]
    if last != "[DONE]":
        raise ValueError(f"the stream was cut after {last!r}")
    return "".join(json.loads(event)["choices"][0]["delta"].get("content") or "" for event in events)
