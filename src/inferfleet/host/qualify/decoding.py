"""The self-check. Scoring a prompt never runs the decode kernel, so what that generates is scored again as a prompt."""

from __future__ import annotations

from functools import lru_cache
from statistics import fmean
from typing import Any, Callable, Iterator

from . import drift, texts
from .server import Declined, Server, Unasked, numbers
from .shapes import Comparison, Figure, Reading, figure

TOKENS = 16
# The chosen token is often so certain that no fault moves its logprob.
ALTERNATIVES = 2
FEWEST_COMPARED = 16
# Past 512, where paged attention begins a second partition.
LONG_PROMPT = 560


def measure(server: Server) -> Reading:
    room = server.limit - TOKENS - 2 * drift.MARGIN
    if room < TOKENS:
        raise Unasked(f"the deployment's limit of {server.limit} tokens leaves no room")
    # Ending in a whole word, a prompt keeps its tokens when the answer is added to it.
    sources = [(texts.ENGLISH, 24), (texts.CODE, 90), (texts.ENGLISH + texts.CODE, LONG_PROMPT)]
    prompts = [server.cut(text, min(length, room)).rstrip() + " the" for text, length in sources]
    if server.embeds:
        vectors = [server.embed([prompt])[0] for prompt in prompts]
        return {"figures": {"in a batch": drift.distance(vectors, server.embed(prompts), are_vectors=True)}}
    options = {"logprobs": ALTERNATIVES, "ignore_eos": True, "skip_special_tokens": False}
    alone = [server.complete(prompt, TOKENS, **options) for prompt in prompts]
    lengths = [reply["usage"]["prompt_tokens"] for reply in alone]
    runs = {
        "alone": [reply["choices"][0] for reply in alone],
        "in a batch": server.complete(prompts, TOKENS, **options)["choices"],
    }
    score = lru_cache(None)(lambda text: server.score([text], ALTERNATIVES)[0])
    figures = {}
    for name, choices in runs.items():
        gaps = [gap for one in zip(prompts, lengths, choices) for gap in _gaps(score, *one)]
        if len(gaps) < FEWEST_COMPARED:
            return {"trouble": "unaligned", "cause": "the generated text is split into other tokens as a prompt"}
        figures[name] = fmean(gaps)
    return {"figures": figures}


def judge(comparison: Comparison) -> Iterator[Figure]:
    # Another model or dtype has another gap.
    before = {} if comparison.intended else comparison.old.get("decoding", {}).get("figures", {})
    allowed = comparison.settings["max_drift"]
    for name, value in comparison.new["decoding"]["figures"].items():
        # The old release's own gap is this host's noise: on a card, the two kernels round differently.
        limit = allowed + before.get(name, 0)
        text = f"the self-check of decoding {name} drifts by {value:.3f}"
        if value > limit and name in before:
            yield comparison.excess("drift", "decoding", f"{text}, above the limit of {limit:.3f}", value, limit)
        elif value > limit or min(value, before.get(name, 0)) > allowed:
            excuse = "The old release does so too" if name in before else "There is no baseline to hold it against"
            yield figure("decoding", "warning", f"{text}, above {allowed:.3f}. {excuse}", value, allowed)
        else:
            yield figure("decoding", "passed", f"{text}, within the limit of {limit:.3f}", value, limit)


def _gaps(score: Callable[[str], Any], prompt: str, length: int, choice: Any) -> Iterator[float]:
    if not (generated := choice.get("logprobs")):
        raise Declined("the engine gives no logprobs")
    scored = score(prompt + choice["text"])
    steps = zip(generated["tokens"], scored["tokens"][length:-1], generated["top_logprobs"])
    for index, (token, same_token, ours) in enumerate(steps):
        if token != same_token:
            return
        theirs = scored["top_logprobs"][length + index]
        # The first token comes from the prompt's own step.
        for shared in ours.keys() & theirs.keys() if index else ():
            first, second = numbers([ours[shared], theirs[shared]])
            yield abs(first - second)
