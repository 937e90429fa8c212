"""The weights' size from the config alone, for when there are no safetensors files to read."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Iterator

from ..model.config import ModelConfig
from . import pieces
from .amount import Amount
from .launch import Launch
from .layers import STATELESS, Layer
from .pieces import Piece
from .shape import quantization_of

# For these the count is within 3% of the model that transformers builds.
EXACT = re.compile(
    r"llama|mistral|ministral3|mixtral|granite|phi3|olmo[23]?|gemma[23]?(_text)?|gpt2|gpt_oss|glm4(_moe)?"
    r"|qwen(2|2_5|3)(_vl)?(_moe)?(_text)?|deepseek_v32?|kimi_k2|glm_moe_dsa|minimax_m2|llama4_text"
)
_EXACT_BOUNDS, _ROUGH_BOUNDS = (0.97, 1.03), (0.3, 1.2)
# Families differ too much in where their experts are, and how wide, for any part of that count to be certain.
_ROUGH_EXPERT_BOUNDS = (0, 2)
_UNGATED = re.compile(
    r"gpt2|gpt_bigcode|gpt_neox|gptj|opt|bloom|falcon|mpt|phi|starcoder2|nemotron(_h)?|arcee|.*bert.*"
)
_SCALE_BITS = 0.25


@dataclass(frozen=True)
class Widths:
    hidden: int
    vocabulary: int
    dense: int
    expert: int
    experts: int
    experts_per_token: int

    @classmethod
    def of(cls, config: ModelConfig) -> Widths:
        # Some families give a width for each layer, or for each modality.
        firsts = {key: value[0] for key, value in config.text.items() if isinstance(value, list) and value}
        config = config.part({**config.text, **config.section("ffn_config").text, **firsts})
        hidden = config.hidden_size or 0
        inner = config.number("intermediate_size", "ffn_hidden_size", "ffn_dim", "n_inner", "d_ff") or 4 * hidden
        experts = config.number("num_local_experts", "n_routed_experts", "num_experts", "moe_num_experts") or 0
        per_token = config.number("num_experts_per_tok", "top_k_experts", "moe_top_k", "moe_topk") or 2
        return cls(
            hidden=hidden,
            vocabulary=config.number("padded_vocab_size", "vocab_size") or 0,
            dense=config.number("intermediate_size_mlp") or inner,
            expert=config.number("moe_intermediate_size", "expert_ffn_hidden_size") or inner,
            experts=experts if experts > 1 else 0,
            experts_per_token=per_token if experts > 1 else 0,
        )


def is_tied(config: ModelConfig) -> bool:
    return bool(config.text.get("tie_word_embeddings", config.whole.get("tie_word_embeddings")))


def quantized_bits(launch: Launch) -> int | None:
    """The narrowest width that the linear layers get; None if they are not quantised."""
    stated = quantization_of(launch.config)
    name = f"{launch.shape.quantization} {stated.text.get('quant_algo')}".lower()
    if not (launch.shape.quantization or stated.text or launch.config.path.with_name("hf_quant_config.json").exists()):
        return None
    groups = [stated.part(group).section("weights") for group in stated.section("config_groups").text.values()]
    widths = [part.text.get(key) for part in (stated, *groups) for key in ("bits", "w_bit", "num_bits")]
    if whole := [width for width in widths if type(width) is int and 0 < width <= 16]:
        return min(whole)
    return 8 if re.search("fp8|int8|w8", name) or stated.text.get("load_in_8bit") else 4


def counted(launch: Launch) -> Iterator[Piece]:
    config, widths = launch.config, Widths.of(launch.config)
    plain = Amount.exactly(launch.value_bytes)
    linear = plain
    if bits := quantized_bits(launch):
        # Some layers always stay wide, and the config does not say reliably which.
        width = (bits + (_SCALE_BITS if bits < 8 else 0)) / 8
        linear = Amount(min(bits / 8, plain.least), width, 1.15 * width)
    # Four-bit floats of this kind are used for the experts alone.
    others = Amount(linear.least, plain.likely, plain.most) if launch.shape.quantization == "mxfp4" else linear
    exact = EXACT.fullmatch(_family(launch))
    bounds = _EXACT_BOUNDS if exact else _ROUGH_BOUNDS
    others, experts = others.widened(*bounds), linear.widened(*(bounds if exact else _ROUGH_EXPERT_BOUNDS))
    table = Amount(linear.least, plain.likely, plain.most).widened(*bounds) * (widths.vocabulary * widths.hidden)
    yield Piece(pieces.EMBEDDING, None, table)
    if not is_tied(config):
        yield Piece(pieces.HEAD, None, table)
    for index, layer in enumerate(launch.shape.stack):
        for role, count in _blocks(launch, widths, index, layer):
            yield Piece(role, index, (experts if role == pieces.EXPERT else others) * count)
    if launch.shape.multimodal:
        tower = _tower(config.part(config.anywhere("vision_config"))) * launch.value_bytes
        yield Piece(pieces.TOWER, None, Amount(0, tower, 1.5 * tower))


def _family(launch: Launch) -> str:
    """A trimmed config may name only its architecture."""
    return launch.config.model_type or "".join(launch.shape.architectures).replace("ForCausalLM", "").lower()


def _blocks(launch: Launch, widths: Widths, index: int, layer: Layer) -> Iterator[tuple[str, int]]:
    config = launch.config
    # Nemotron-H gives each layer either a mixer or a feed-forward block, not both.
    single = config.model_type == "nemotron_h"
    if not single or layer.kind != STATELESS:
        yield from _attention(launch, layer, widths.hidden)
    if not single or layer.kind == STATELESS:
        yield from _feed_forward(config, widths, index)
    if own_embedding := config.number("hidden_size_per_layer_input"):
        yield pieces.SPLIT, own_embedding * widths.vocabulary


def _attention(launch: Launch, layer: Layer, hidden: int) -> Iterator[tuple[str, int]]:
    config, heads = launch.config, launch.shape.attention_heads or 0
    if rank := config.number("kv_lora_rank"):
        rotary, rest, value = (config.number(f"{key}_head_dim") or 0 for key in ("qk_rope", "qk_nope", "v"))
        query_rank = config.number("q_lora_rank") or 0
        yield pieces.WHOLE, hidden * (query_rank + rank + rotary)
        yield pieces.SPLIT, heads * ((query_rank or hidden) * (rest + rotary) + rank * (rest + value) + value * hidden)
    elif layer.kv_heads:
        yield pieces.SPLIT, 2 * hidden * heads * layer.key_size
        yield pieces.KEY_VALUE, hidden * layer.values_per_token(1)
    else:
        yield pieces.SPLIT, 4 * hidden * hidden


def _feed_forward(config: ModelConfig, widths: Widths, index: int) -> Iterator[tuple[str, int]]:
    matrices = 2 if _UNGATED.fullmatch(config.model_type) else 3
    per_unit = matrices * widths.hidden
    if not (widths.experts and _is_routed(config, index)):
        yield pieces.SPLIT, per_unit * widths.dense
        return
    shared = config.number("shared_expert_intermediate_size") or widths.expert * (
        config.number("n_shared_experts") or 0
    )
    yield pieces.EXPERT, matrices * (config.number("moe_latent_size") or widths.hidden) * widths.expert * widths.experts
    if config.model_type == "llama4_text":
        shared = widths.expert
    yield pieces.SPLIT, per_unit * shared


def _is_routed(config: ModelConfig, index: int) -> bool:
    if config.model_type == "nemotron_h":
        return "E" in str(config.text.get("hybrid_override_pattern")) or "moe" in config.listed("layers_block_type")
    if kinds := config.listed("mlp_layer_types", "moe_layer_freq"):
        return kinds[index % len(kinds)] not in ("dense", 0)
    step = config.number("interleave_moe_layer_step", "decoder_sparse_step", "expert_layer_period") or 1
    first = config.number("first_k_dense_replace", "num_dense_layers") or 0
    return index >= first and (index + 1) % step == 0 and index not in config.listed("mlp_only_layers")


def _tower(vision: ModelConfig) -> int:
    """A vision transformer's parameters, of about a ViT-H's size where the config is silent."""
    width = vision.number("embed_dim", "hidden_size", "width") or 1280
    return 12 * width * width * (vision.number("depth", "num_hidden_layers", "layers") or 32)
