"""What transformers' classes fill in. A nested config is saved without the values that equal these."""

from __future__ import annotations

from ..base.records import Json

_KEYS = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "vocab_size",
    "max_position_embeddings",
)
# None: the class derives it from the others, or its releases disagree.
_SIZES = {
    "cohere2": (8192, 22528, 40, 64, None, None, 256000, 8192),
    "deepseek_v2": (4096, 11008, 32, 32, None, None, 102400, 2048),
    "gemma": (3072, 24576, 28, 16, 16, 256, 256000, 8192),
    "gemma2": (2304, 9216, 26, 8, 4, 256, 256000, 8192),
    "gemma3_text": (2304, 9216, 26, 8, 4, 256, 262208, 131072),
    "gemma3n_text": (2048, 16384, 35, 8, 2, 256, 262400, 32768),
    "gemma4_text": (2304, 9216, 30, 8, 4, 256, 262144, 131072),
    "llama": (4096, 11008, 32, 32, None, None, 32000, 2048),
    "llama4_text": (5120, 8192, 48, 40, 8, 128, 202048, 131072),
    "mistral": (4096, 14336, 32, 32, 8, None, 32000, 131072),
    "mixtral": (4096, 14336, 32, 32, 8, None, 32000, 131072),
    "opt": (768, None, 12, 12, None, None, 50272, 2048),
    "phi": (2048, 8192, 24, 32, None, None, 51200, 2048),
    "qwen2": (4096, 22016, 32, 32, None, None, 151936, 32768),
    "qwen3": (4096, 22016, 32, 32, None, 128, 151936, 32768),
    "qwen3_5_text": (4096, 12288, 32, 16, 4, 256, 248320, 32768),
    "qwen3_next": (2048, 5632, 48, 16, 2, 256, 151936, 32768),
}
_OTHERS: dict[str, Json] = {
    "cohere2": {"sliding_window": 4096, "sliding_window_pattern": 4},
    "falcon": {"multi_query": True},
    "gemma2": {"sliding_window": 4096, "sliding_window_pattern": 2},
    "gemma3_text": {"sliding_window": 4096, "sliding_window_pattern": 6},
    "gemma3n_text": {"sliding_window": 512, "sliding_window_pattern": 5, "num_kv_shared_layers": 15},
    "gemma4_text": {"sliding_window": 512, "sliding_window_pattern": 6, "global_head_dim": 512},
    "gpt_bigcode": {"multi_query": True},
    "gpt_oss": {"sliding_window_pattern": 2},
    "jamba": {"attn_layer_period": 8, "attn_layer_offset": 4},
    "llama4_text": {"attention_chunk_size": 8192, "no_rope_layer_interval": 4},
    "mistral": {"sliding_window": 4096},
    "olmo3": {"sliding_window_pattern": 4},
    "qwen3_5_moe_text": {"full_attention_interval": 4},
    "qwen3_5_text": {"full_attention_interval": 4},
    "qwen3_next": {"full_attention_interval": 4},
}
_TIED = ("bloom", "cohere", "ernie4_5", "falcon", "gemma", "gpt2", "gpt_bigcode", "lfm2", "mpt", "opt", "starcoder2")


def defaults(model_type: str) -> Json:
    sizes = {key: size for key, size in zip(_KEYS, _SIZES.get(model_type, ())) if size}
    tied = {"tie_word_embeddings": True} if model_type.startswith(_TIED) else {}
    return {**sizes, **tied, **_OTHERS.get(model_type, {})}
