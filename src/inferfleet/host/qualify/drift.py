"""Drift: how far the new release's numbers for fixed texts are from the old one's."""

from __future__ import annotations

import math
from statistics import fmean
from typing import Iterator, Sequence

from ..base.errors import FleetError
from . import texts
from .server import Server, Unasked, numbers
from .shapes import Comparison, Figure, Reading, figure

SHORT_LENGTHS = (8, 48, 400)
LONG_LENGTHS = (1500, 4500)
OWN_PROMPTS = "drift of qualify.prompts"
# Room for the token that is generated, and for a tokenizer's marks.
MARGIN = 8
# A fault that begins late in a long text would vanish in the mean of the whole.
WINDOW = 256
NOISE_FACTOR = 2


def rows(limit: int, prompts: Sequence[str]) -> Iterator[tuple[str, int, Sequence[str]]]:
    """The name, length and texts of each comparison. The longest come last, since they may exhaust a card's memory."""
    longest = min(limit - MARGIN, LONG_LENGTHS[-1])
    for length in sorted({min(length, longest) for length in (*SHORT_LENGTHS, *LONG_LENGTHS)}):
        yield f"drift at {length} tokens", length, texts.EACH if length <= SHORT_LENGTHS[-1] else [texts.mixed()]
    if prompts:
        yield OWN_PROMPTS, longest, prompts


def measure_old(server: Server, length: int, whole: Sequence[str]) -> Reading:
    """Twice, and short texts once in a batch: on a card, the numbers depend on what else is in the batch."""
    cut = [server.cut(text, length) for text in whole]
    first = _alone(server, cut)
    again = _series(server, cut) if length <= SHORT_LENGTHS[-1] else _alone(server, cut)
    if list(map(len, first)) != list(map(len, again)):
        raise FleetError("the engine gives another count of numbers for the same text each time")
    noise = distance(first, again, server.embeds)
    return {"texts": cut, "series": first, "tokens": max(map(server.count, cut)), "noise": noise}


def measure_new(server: Server, old: Reading) -> Reading:
    if max(map(server.count, old["texts"])) >= server.limit:
        raise Unasked(f"{old['tokens']} tokens are beyond the new release's limit")
    return {"series": _alone(server, old["texts"])}


def distance(one: Sequence[Sequence[float]], other: Sequence[Sequence[float]], are_vectors: bool) -> float:
    """Of logprobs: the mean absolute difference in the worst window of positions, over all the texts."""
    if are_vectors:
        return max(map(math.dist, one, other))
    gaps = [[abs(ours - theirs) for ours, theirs in zip(*pair)] for pair in zip(one, other)]
    last = max(0, max(map(len, gaps)) - WINDOW)
    windows = ([gap for row in gaps for gap in row[at : at + WINDOW]] for at in [*range(0, last, WINDOW), last])
    return max(fmean(window or [0]) for window in windows)


def judge(name: str, comparison: Comparison, are_vectors: bool) -> Figure:
    old, new = comparison.old[name], comparison.new[name]
    if list(map(len, old["series"])) != list(map(len, new["series"])):
        change = "the vectors have another size" if are_vectors else "the same texts are split into other tokens"
        return comparison.change("drift", "drift", f"{name}: {change}", None, None)
    value = distance(old["series"], new["series"], are_vectors)
    limit = comparison.settings["max_drift"] + NOISE_FACTOR * old["noise"]
    if value <= limit:
        return figure("drift", "passed", f"{name} is {value:.3f}, within the limit of {limit:.3f}", value, limit)
    text = f"{name} is {value:.3f}, above the limit of {limit:.3f}"
    if not are_vectors:
        # A patch that repairs a kernel drifts too, but predicts the texts better.
        loss = fmean(ours - theirs for pair in zip(old["series"], new["series"]) for ours, theirs in zip(*pair))
        text += f", and the loss {'rose' if loss > 0 else 'fell'} by {abs(loss):.3f}"
    return comparison.change("drift", "drift", text, value, limit)


def _alone(server: Server, cut: Sequence[str]) -> list[list[float]]:
    return [series for text in cut for series in _series(server, [text])]


def _series(server: Server, cut: Sequence[str]) -> list[list[float]]:
    if server.embeds:
        return server.embed(cut)
    # The first token has no logprob, and the last is the engine's own choice.
    return [numbers(scored["token_logprobs"][1:-1]) for scored in server.score(cut)]
