"""The model's arithmetic. Scenarios patch `drift` to make a release that says the same words with other numbers."""

from __future__ import annotations

import hashlib
import math

TOKENS_OF_CONTEXT = 3
DIMENSIONS = 32


def drift(position: int, decoding: bool) -> float:
    """How far logprobs fall, on average. A prefill computes the prompt's, and that of the first new token."""
    return 0.0


def logprob(tokens: list[str], position: int, decoding: bool) -> float:
    sound, fault = _noise(tokens[max(0, position - TOKENS_OF_CONTEXT) : position + 1], 2)
    return -2.25 + 1.75 * sound - drift(position, decoding) * (1 + fault / 2)


def embedding(tokens: list[str]) -> list[float]:
    """Of length 1. A drift of d turns it by about d radians."""
    error = sum(drift(position, False) for position in range(len(tokens))) / len(tokens)
    noise = _noise(tokens, 2 * DIMENSIONS)
    vector = [sound + error * fault for sound, fault in zip(noise[:DIMENSIONS], noise[DIMENSIONS:])]
    length = math.hypot(*vector)
    return [value / length for value in vector]


def _noise(tokens: list[str], count: int) -> list[float]:
    """Between -1 and 1, and the same on every Python."""
    digest = hashlib.shake_128("\0".join(tokens).encode()).digest(4 * count)
    return [int.from_bytes(digest[at : at + 4], "big") / 2**31 - 1 for at in range(0, len(digest), 4)]
