"""Speed: a host against itself, by the best of several tries, since a disturbance only ever adds time."""

from __future__ import annotations

import secrets
import time
from statistics import median
from typing import Iterator

from . import texts
from .server import Server, Unasked
from .shapes import Comparison, Figure, Reading, figure

TRIES = 3
PROMPT_TOKENS = 200
STEPS = 12
FIRST, BETWEEN, VECTOR = "the time to the first token", "the time between tokens", "the time for a vector"
# Smaller differences, in seconds, are lost in the timing of a request.
FLOORS = {FIRST: 0.05, BETWEEN: 0.002, VECTOR: 0.05}
SPIN_SECONDS = 0.05
MOST_CROWDING = 3


def measure(server: Server) -> Reading:
    prompt = server.cut(texts.ENGLISH, min(PROMPT_TOKENS, server.limit // 2))
    _try(server, prompt)
    tries, crowding = [], []
    for _ in range(TRIES):
        server.wait_for_clients()
        if server.has_clients():
            break
        seconds = _try(server, prompt)
        tries += [] if server.has_clients() else [seconds]
        crowding.append(_crowding())
    if not tries:
        raise Unasked("clients were using the server")
    best = [min(column) for column in zip(*tries)]
    figures = {VECTOR: best[0]} if server.embeds else {FIRST: best[0], BETWEEN: max(0, best[2] - best[1]) / STEPS}
    return {"figures": figures, "noise": median(crowding)}


def better(one: Reading, other: Reading) -> Reading:
    figures = {name: min(seconds, other["figures"][name]) for name, seconds in one["figures"].items()}
    return {"figures": figures, "noise": min(one["noise"], other["noise"])}


def judge(comparison: Comparison) -> Iterator[Figure]:
    old, new = comparison.old["speed"], comparison.new["speed"]
    limit = comparison.settings["max_slowdown"] * min(MOST_CROWDING, max(1, new["noise"] / old["noise"]))
    for name, seconds in new["figures"].items():
        before = old["figures"][name]
        value = max(seconds, FLOORS[name]) / max(before, FLOORS[name])
        text = f"speed: {name} went from {before * 1000:.0f} ms to {seconds * 1000:.0f} ms, or {value:.1f}x"
        if value <= limit:
            yield figure("speed", "passed", f"{text}, within the limit of {limit:.1f}x", value, limit)
        else:
            yield comparison.change("speed", "speed", f"{text}, above the limit of {limit:.1f}x", value, limit)


def _try(server: Server, prompt: str) -> list[float]:
    """The seconds for the prompt, and then for a short prompt with one token and with more."""
    requests = [(prompt, 1)] if server.embeds else [(prompt, 1), ("Once", 1), ("Once", 1 + STEPS)]
    seconds = []
    for text, tokens in requests:
        # A beginning that no prefix cache holds.
        fresh = f"{secrets.randbelow(900_000) + 100_000}. {text}"
        if server.spares_clients:
            server.wait_for_clients()
        began = time.monotonic()
        if server.embeds:
            server.embed([fresh])
        else:
            server.complete(fresh, tokens, ignore_eos=True)
        seconds.append(time.monotonic() - began)
    return seconds


def _crowding() -> float:
    """How much longer than its processor time a loop takes here now: 1 on an idle host."""
    began, spent = time.monotonic(), time.thread_time()
    while time.thread_time() - spent < SPIN_SECONDS:
        pass
    return max(1.0, (time.monotonic() - began) / SPIN_SECONDS)
