"""What the engine process puts out for one request, step by step."""

from __future__ import annotations

import itertools
import random
from typing import Any, Dict, Iterator

from . import cluster, logits, tokenizer
from .prefix_cache import PrefixCache

Output = Dict[str, Any]
# The tokens that come after the likeliest, in order.
RUNNERS_UP = tokenizer.split(
    " amber birch cedar delta ember fjord gorge heath inlet jade knoll larch marsh north oasis pine quartz reef"
    " slate thorn umber vale willow yew"
)


def generate(model: cluster.Member, cache: PrefixCache, job: dict[str, Any]) -> Iterator[Output]:
    """The last output has a finish reason."""
    tokens = job["tokens"]
    if job.get("pooling"):
        yield {"embedding": logits.embedding(tokens), "finish_reason": "stop"}
        return
    said = model("".join(tokens))
    words = tokenizer.split(job["forced"] or said) or [""]
    output: Output = {}
    if job["score_prompt"] and cache.lets_score(tokens):
        output["prompt_logprobs"] = [None, *(logits.logprob(tokens, at, False) for at in range(1, len(tokens)))]
    dice = random.Random(job["seed"])
    for count, word in enumerate(itertools.cycle(words), start=1):
        cache.add(tokens)
        output["token"] = dice.choice([word, *RUNNERS_UP][: job["top_k"]])
        tokens.append(output["token"])
        if job["score"]:
            output["logprob"] = logits.logprob(tokens, len(tokens) - 1, count > 1)
        stopped = count % len(words) == 0 and count > job["min_tokens"] and not job["ignore_eos"]
        yield {**output, "finish_reason": "stop" if stopped else "length" if count == job["max_tokens"] else None}
        output = {}
