"""The first engine's prefix cache, as far as it harms the scoring of a prompt. The second scores without its cache."""

from __future__ import annotations

import itertools
from typing import Iterator

BLOCK = 16


class PrefixCache:
    def __init__(self, enabled: bool, chunk: int | None) -> None:
        self.enabled = enabled
        self.chunk = chunk
        self.blocks: set[int] = set()

    def add(self, tokens: list[str]) -> None:
        if self.enabled:
            self.blocks.update(_blocks(tokens))

    def lets_score(self, prompt: list[str]) -> bool:
        """model_executor/layers/sampler.py counts the prompt's tokens as if the runner had skipped none."""
        cached = BLOCK * len(list(itertools.takewhile(self.blocks.__contains__, _blocks(prompt[:-1]))))
        last_chunk = (len(prompt) - 1) // self.chunk * self.chunk if self.chunk else 0
        if cached > last_chunk:
            raise AssertionError
        return not cached


def _blocks(tokens: list[str]) -> Iterator[int]:
    key = 0
    for end in range(BLOCK, len(tokens) + 1, BLOCK):
        key = hash((key, *tokens[end - BLOCK : end]))
        yield key
