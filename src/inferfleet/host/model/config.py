"""A model's `config.json`, read as vLLM reads it."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.records import Json
from .defaults import defaults

MAX_BYTES = 64 << 20
MAX_NUMBER = 1 << 40
_TEXT_SECTIONS = ("thinker_config", "text_config", "llm_config", "language_config", "decoder")
_HEAD_SIZE = ("head_dim", "hidden_size_per_head", "attention_head_dim", "d_kv", "kv_channels")
_HIDDEN_SIZE = ("hidden_size", "n_embd", "n_embed", "d_model", "dim")
_HEADS = ("num_attention_heads", "n_head", "n_heads", "num_heads", "decoder_attention_heads")
_KV_HEADS = ("n_head_kv", "num_kv_heads", "num_key_value_heads", "num_attention_groups", "n_kv_heads")


@dataclass(frozen=True)
class ModelConfig:
    path: Path
    whole: Json
    text: Json
    """The language model's part, which a multimodal model nests, with its class's defaults."""

    def number(self, *keys: str) -> int | None:
        """The first of `keys` that the language model sets. Null and 0 mean unset."""
        for key in keys:
            value = self.text.get(key)
            if value is None:
                continue
            if isinstance(value, float) and value.is_integer():
                value = int(value)
            if type(value) is not int or not 0 <= value <= MAX_NUMBER:
                raise InputError(f"{self.path}: {key} is {json.dumps(value)[:40]}, not a positive whole number.")
            if value:
                return value
        return None

    def listed(self, *keys: str) -> list[Any]:
        """The first of `keys` that is a list with something in it."""
        return next((self.text[key] for key in keys if isinstance(self.text.get(key), list) and self.text[key]), [])

    def part(self, section: object) -> ModelConfig:
        """A nested object, to be read with the same checks. Anything else reads as empty."""
        return replace(self, text=section if isinstance(section, dict) else {})

    def section(self, key: str) -> ModelConfig:
        return self.part(self.text.get(key))

    def anywhere(self, *keys: str) -> Any:
        """A setting that may stand at the top or in the language model's part."""
        found = (part.get(key) for part in (self.whole, self.text) for key in keys)
        return next((value for value in found if value is not None), None)

    @property
    def model_type(self) -> str:
        return str(self.text.get("model_type") or self.whole.get("model_type") or "")

    @property
    def hidden_size(self) -> int | None:
        return self.number(*_HIDDEN_SIZE)

    @property
    def attention_heads(self) -> int | None:
        return self.number(*_HEADS)

    @property
    def latent(self) -> bool:
        """Latent attention (MLA): one compressed vector a token. vLLM's MiniCPM3 expands it before caching."""
        compressed = self.number("kv_lora_rank") or self.listed("compress_ratios")
        return bool(compressed) and self.model_type != "minicpm3" and self.text.get("use_mla") is not False

    @property
    def kv_heads(self) -> int | None:
        if self.latent:
            return 1
        # Falcon's newer layout ignores multi_query, and its first configs tell that layout only by n_head_kv.
        if self.text.get("multi_query") and not (self.text.get("new_decoder_architecture") or self.number("n_head_kv")):
            return 1
        groups = None if self.text.get("multi_query_attention") is False else self.number("multi_query_group_num")
        nested = self.section("attn_config").number("kv_n_heads")
        return groups or nested or self.number(*_KV_HEADS) or self.attention_heads

    @property
    def head_size(self) -> int:
        if rank := self.number("kv_lora_rank"):
            rest = rank if self.latent else self.number("qk_nope_head_dim")
            if rest:
                return rest + (self.number("qk_rope_head_dim") or 0)
        if stated := self.number(*_HEAD_SIZE):
            return stated
        hidden, heads = self.hidden_size, self.attention_heads
        if hidden and heads and hidden >= heads:
            return hidden // heads
        raise InputError(
            f"{self.path} gives no head size: it has neither head_dim, nor hidden_size with num_attention_heads."
        )


def load(model: Path, overrides: Json | None = None) -> ModelConfig:
    """`model` is a model's folder, or the file itself. `overrides` are those of `--hf-overrides`."""
    path = model / "config.json" if model.is_dir() else model
    whole = _read(path)
    for key, value in (overrides or {}).items():
        nested = key in _TEXT_SECTIONS and isinstance(value, dict) and isinstance(whole.get(key), dict)
        whole[key] = {**whole[key], **value} if nested else value
    text = whole
    for key in _TEXT_SECTIONS:
        if isinstance(text.get(key), dict):
            text = text[key]
    model_type = text.get("model_type") or f"{whole.get('model_type')}_text"
    return ModelConfig(path, whole, {**defaults(str(model_type)), **text})


def _read(path: Path) -> Json:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Name a model's folder with a config.json.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, which no config.json is. Name the model's folder.")
    try:
        whole = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON in UTF-8 ({error}). Fetch it again.") from error
    if not isinstance(whole, dict):
        raise InputError(f"{path} is not a model's configuration: it holds no JSON object.")
    return whole


def head_size(model: Path) -> int:
    config = load(model)
    try:
        return config.head_size
    except InputError as error:
        raise InputError(f"{error} Give the size as a number instead.") from error
