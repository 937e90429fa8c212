"""The cache that one card needs for one request of the full length. vLLM does not start with less."""

from __future__ import annotations

import json
import re

from ..base.errors import InputError
from . import engine
from .amount import Amount
from .launch import Launch
from .layers import FULL, RECURRENT, WINDOW, Layer, may_keep_less
from .shape import quantization_of

BLOCK_TOKENS = 16
_WIDTHS = (("k8v4", 6), ("k3v4", 3.5), ("3bit", 3), ("4bit|int4|fp4", 4), ("fp8|int8", 8), ("float16", 16))
# Narrow formats store scales beside the values.
_SCALES_AT_MOST = 1.3


def bytes_per_token(launch: Launch, stage: range) -> int:
    """Keys and values of every attention layer, with no saving for windows."""
    tensor = launch.size("tensor")
    return round(sum(launch.shape.stack[index].values_per_token(tensor) for index in stage) * _width(launch).likely)


def needed(launch: Launch, stage: range, length: int, batch: engine.Batch) -> Amount:
    stack = launch.shape.stack[stage.start : stage.stop]
    tensor, block = launch.size("tensor"), launch.flags.count("block-size") or BLOCK_TOKENS
    values, padding = Amount(), _padding(launch, stack)
    for layer in stack:
        tokens = _tokens_kept(launch, layer, length, batch) + Amount(0, 0, 2 * block)
        held = tokens * layer.values_per_token(tensor)
        values += Amount(held.least, held.likely * padding[layer.kind], held.most * padding[layer.kind])
    values *= 1 / launch.size("decode-context")
    if may_keep_less(launch.config, launch.shape.stack):
        values = values.widened(0, 1)
    width = _width(launch)
    total = Amount(values.least * width.least, values.likely * width.likely, values.most * width.most)
    # Sparse attention's index holds one 8-bit key and its scale for each token.
    if index_size := launch.config.number("index_head_dim"):
        index = length * (index_size + 4) * sum(1 / layer.tokens_per_entry for layer in stack if layer.kv_heads)
        total += Amount(0, index, index)
    # V0 sets a recurrent state aside for every sequence; V1 pads a state to whole blocks and may keep a second.
    state = _state_bytes(launch) * sum(layer.kind == RECURRENT for layer in stack) / tensor
    return total + (Amount(0, state, 4 * state) if launch.is_v1 else Amount(0, state, state) * batch.sequences)


def _width(launch: Launch) -> Amount:
    """The bytes of one cached value."""
    name = launch.flags.text("kv-cache-dtype") or "auto"
    if name == "auto":
        return Amount(0.5 if _may_narrow_itself(launch) else launch.value_bytes, launch.value_bytes, launch.value_bytes)
    bits = next((bits for pattern, bits in _WIDTHS if re.search(pattern, name)), None)
    if bits is None:
        raise InputError(f"--kv-cache-dtype is {name[:40]!r}, whose size is not known. Use auto or fp8.")
    plain = re.fullmatch(r"b?float16|fp8(_e\dm\d)?", name)
    return Amount.exactly(bits / 8).widened(1, 1 if plain else _SCALES_AT_MOST)


def _may_narrow_itself(launch: Launch) -> bool:
    """With `auto`, newer engines take a quantised cache where the checkpoint names one, or attention is sparse."""
    config = launch.config
    named = any(value for key, value in quantization_of(config).text.items() if "kv_cache" in key)
    nested = "kv_cache" in json.dumps(quantization_of(config).text.get("quantization"))
    beside = config.path.with_name("hf_quant_config.json").exists()
    return launch.is_v1 and bool(named or nested or beside or config.number("index_head_dim"))


def _frees_windows(launch: Launch) -> bool:
    refused = any(map(launch.flags.switch, ("disable-hybrid-kv-cache-manager", "disable-sliding-window")))
    return launch.version >= engine.FREES_WINDOWS and not refused


def _tokens_kept(launch: Launch, layer: Layer, length: int, batch: engine.Batch) -> Amount:
    if not layer.window or not launch.is_v1:
        return Amount.exactly(length / layer.tokens_per_entry)
    least = min(length, layer.window)
    if not _frees_windows(launch):
        return Amount(least, length, length)
    # A window is held together with the tokens in flight: one batch, or in newer engines one more than the stages.
    most = min(length, layer.window + batch.tokens * (launch.size("pipeline") + 1))
    return Amount(least, most if launch.version >= engine.NEWEST else min(length, layer.window + batch.tokens), most)


def _padding(launch: Launch, stack: list[Layer]) -> dict[str, float]:
    """V1 sorts the layers into groups of one size, and pads each kind's last group."""
    padding = dict.fromkeys((layer.kind for layer in stack), 1.0)
    counts = {kind: sum(layer.kind == kind for layer in stack) for kind in (FULL, WINDOW)}
    fewer, more = sorted(counts.values())
    if fewer and _frees_windows(launch):
        group = more if more < 1.25 * fewer else fewer
        padding.update({kind: -(-count // group) * group / count for kind, count in counts.items()})
    return padding


def _state_bytes(launch: Launch) -> int:
    """One recurrent layer's state for one sequence, in 32 bits."""
    config = launch.config
    if heads := config.number("linear_num_value_heads"):
        return (
            4 * heads * (config.number("linear_key_head_dim") or 128) * (config.number("linear_value_head_dim") or 128)
        )
    state = config.number("mamba_d_state", "ssm_state_size", "state_size") or launch.shape.head_size
    return 4 * state * 2 * (config.hidden_size or 0)
