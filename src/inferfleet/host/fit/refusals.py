"""Sizes that stock vLLM refuses on a card of any size. A bundle or a vendor's build may take them."""

from __future__ import annotations

from typing import Mapping, NamedTuple

from ..base.vllm_flags import Flags
from .shape import Shape


class Refusal(NamedTuple):
    cause: str
    fix: str


def of_attention_heads(shape: Shape, flags: Flags) -> str | None:
    ways = flags.number("tensor-parallel-size") or 1
    if shape.attention_heads and shape.attention_heads % ways:
        return f"The model's {shape.attention_heads} attention heads do not divide over {ways} cards."
    return None


def of_kv_heads(shape: Shape, flags: Flags) -> str | None:
    ways, heads = flags.number("tensor-parallel-size") or 1, shape.kv_heads
    if heads and heads % ways and ways % heads and not of_attention_heads(shape, flags):
        return f"The model's {heads} KV heads can be neither split nor copied evenly over {ways} cards."
    return None


def of_context(shape: Shape, flags: Flags, env: Mapping[str, str]) -> str | None:
    context = None if flags.text("max-model-len") == "auto" else flags.number("max-model-len")
    is_allowed = env.get("VLLM_ALLOW_LONG_MAX_MODEL_LEN", "").lower() in ("1", "true")
    if context and shape.context_limit and context > shape.context_limit and not is_allowed:
        return f"max-model-len is {context}, and the model's limit is {shape.context_limit}."
    return None


def first(shape: Shape, flags: Flags, env: Mapping[str, str]) -> Refusal | None:
    if cause := of_attention_heads(shape, flags) or of_kv_heads(shape, flags):
        return Refusal(cause, "Stock vLLM refuses that. Choose another tensor-parallel-size.")
    if cause := of_context(shape, flags, env):
        return Refusal(cause, "Stock vLLM refuses that. Lower max-model-len.")
    return None
