"""The longest context that vLLM allows for a model, and the one that it takes unasked."""

from __future__ import annotations

from ..base.errors import InputError
from ..base.vllm_flags import Flags
from ..model.config import MAX_NUMBER, ModelConfig, load
from . import engine, layers

_LENGTHS = (
    *("max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "model_max_length"),
    *("max_target_positions", "max_sequence_length", "max_seq_length", "seq_len"),
)
_UNSCALED = ("su", "longrope", "llama3", "mrope")
_YARN = ("yarn", "deepseek_yarn", "deepseek_llama_scaling", "telechat3-yarn")
UNSTATED_LENGTH = 2048


def limit(config: ModelConfig, flags: Flags, version: engine.Version) -> int | None:
    """None where the config, or what is known of this version, does not settle it."""
    readings = _readings(config, flags, version)
    return max(*readings, config.number("model_max_length") or 0) if len(readings) == 1 else None


def default_length(config: ModelConfig, flags: Flags, version: engine.Version) -> int:
    length = min(_readings(config, flags, version), default=UNSTATED_LENGTH)
    if version >= engine.V1_BY_DEFAULT and any(_rope_type(rope) == "longrope" for rope in _ropes(config, flags)):
        return config.number("original_max_position_embeddings") or length
    return length


def _readings(config: ModelConfig, flags: Flags, version: engine.Version) -> set[int]:
    stated = [length for length in map(config.number, _LENGTHS) if length]
    if not stated:
        return set()
    length = min(stated)
    if version >= engine.V1_BY_DEFAULT:
        length = config.number("model_max_length") or length
    window_unusable = config.model_type == "gemma2" and version < engine.PROFILES_TENSORS
    if flags.switch("disable-sliding-window") or window_unusable:
        length = min(length, layers.window(config) or length)
    if "gemma3" in config.model_type:
        return {length, *_embedding_length(config)}
    scaling_yarn = {version < engine.NEWEST, version <= engine.LAST_KNOWN_TO_SCALE_YARN}
    scaled = {_scaled(length, _ropes(config, flags), scales_yarn) for scales_yarn in scaling_yarn}
    return {*scaled, *_embedding_length(config)}


def _embedding_length(config: ModelConfig) -> list[int]:
    """A sentence-transformers model states a length of its own, which engines from late 2024 on prefer."""
    path = config.path.with_name("sentence_bert_config.json")
    length = load(path).number("max_seq_length") if path.is_file() else None
    return [length] if length else []


def _scaled(length: int, ropes: list[ModelConfig], scales_yarn: bool) -> int:
    factor = 1.0
    for rope in ropes:
        kind, stated = _rope_type(rope), rope.text.get("factor")
        if stated is None or kind in _UNSCALED or (kind in _YARN and not scales_yarn):
            continue
        if not isinstance(stated, (int, float)) or not 0 < stated < MAX_NUMBER:
            raise InputError(f"{rope.path}: the RoPE scaling's factor is {str(stated)[:40]}, not a positive number.")
        factor = stated
        if kind == "yarn":
            length = rope.number("original_max_position_embeddings") or length
    return max(1, int(length * factor))


def _ropes(config: ModelConfig, flags: Flags) -> list[ModelConfig]:
    """The scaling of positions: one for the model, or one for each kind of layer."""
    rope = config.part(
        flags.mapping("rope-scaling") or config.text.get("rope_scaling") or config.text.get("rope_parameters")
    )
    return [rope.part(value) for value in rope.text.values() if isinstance(value, dict)] or [rope]


def _rope_type(rope: ModelConfig) -> object:
    return rope.text.get("rope_type") or rope.text.get("type")
