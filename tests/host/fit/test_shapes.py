import pytest
from host.fit.models import LLAMA_8B, SMALL

from inferfleet.host.base.errors import InputError

BASE = {"hidden_size": 1024, "num_attention_heads": 16, "num_hidden_layers": 12}
MLA = {**BASE, "num_key_value_heads": 16, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "qk_nope_head_dim": 128}
RENAMED = {"n_embd": 1024, "n_head": 16, "n_layer": 12}
GEMMA4 = {**BASE, "model_type": "gemma4_text", "attention_k_eq_v": True, "num_global_key_value_heads": 1}


def sizes(estimate):
    return estimate.head_size, estimate.kv_heads, estimate.kv_bytes_per_token


@pytest.mark.parametrize(
    ("config", "head_size", "kv_heads", "layers"),
    [
        (BASE, 64, 16, 12),
        ({**BASE, "max_position_embeddings": 4096.0}, 64, 16, 12),
        ({**BASE, "num_key_value_heads": 4, "head_dim": 128}, 128, 4, 12),
        (RENAMED, 64, 16, 12),
        ({**RENAMED, "model_type": "gpt_bigcode"}, 64, 1, 12),
        ({**BASE, "model_type": "falcon", "num_kv_heads": 16}, 64, 1, 12),
        ({**BASE, "multi_query": True, "new_decoder_architecture": True, "num_kv_heads": 8}, 64, 8, 12),
        ({**BASE, "multi_query_attention": True, "multi_query_group_num": 2}, 64, 2, 12),
        ({**BASE, "multi_query_attention": False, "multi_query_group_num": 1}, 64, 16, 12),
        ({"d_model": 1024, "n_heads": 16, "n_layers": 12, "attn_config": {"kv_n_heads": 2}}, 64, 2, 12),
        ({"d_model": 512, "d_kv": 64, "num_heads": 6, "num_layers": 8, "num_decoder_layers": 4}, 64, 6, 4),
        ({"d_model": 384, "decoder_attention_heads": 6, "decoder_layers": 2, "num_hidden_layers": 32}, 64, 6, 2),
        ({**MLA, "model_type": "minicpm3"}, 192, 16, 12),
        ({"hidden_size": 7, "text_config": {"model_type": "llama"}}, 128, 32, 32),
        ({"model_type": "gemma3", "text_config": {"hidden_size": 2560, "num_hidden_layers": 34}}, 256, 4, 34),
        ({"language_config": {**BASE, "model_type": "deepseek_v2", "kv_lora_rank": None}}, 64, 16, 12),
        ({**BASE, "layer_types": ["sliding_attention", "full_attention"] * 6, "sliding_window": 128}, 64, 16, 12),
        ({**BASE, "layer_types": ["linear_attention", "mamba", "conv", "attention"] * 3}, 64, 16, 3),
        ({**BASE, "model_type": "qwen3_next"}, 256, 2, 3),
        ({**BASE, "hybrid_override_pattern": "M-M*EM-M*-M-"}, 64, 16, 2),
        ({**BASE, "attn_layer_period": 8, "attn_layer_offset": 4}, 64, 16, 1),
        ({**BASE, "attn_layer_indices": [3, 9]}, 64, 16, 2),
        ({**BASE, "attn_type_list": [0, 0, 1] * 4}, 64, 16, 4),
        ({**BASE, "num_kv_shared_layers": 5}, 64, 16, 7),
        (
            {**BASE, "block_configs": [{"attention": {"no_op": True}}, {"attention": {"n_heads_in_group": 8}}] * 6},
            64,
            2,
            6,
        ),
        ({**BASE, "model_type": "bert"}, 64, 16, 0),
        ({"model_type": "mamba", "num_hidden_layers": 24}, 0, 0, 0),
    ],
)
def test_keys_and_values_are_counted_for_the_layers_that_keep_them(estimate, config, head_size, kv_heads, layers):
    assert sizes(estimate(config)) == (head_size, kv_heads, 2 * layers * kv_heads * head_size * 2)


def test_layers_of_two_sizes_are_summed(estimate):
    assert sizes(estimate(GEMMA4)) == (512, 4, 2 * 2 * (10 * 4 * 256 + 2 * 1 * 512))


def test_latent_attention_is_one_vector_on_every_card(estimate):
    assert sizes(estimate(MLA)) == sizes(estimate(MLA, "-tp 8")) == (576, 1, 12 * 576 * 2)
    assert estimate({**MLA, "linear_attn_config": {"full_attn_layers": [4, 8, 12]}}).kv_bytes_per_token == 3 * 576 * 2


def test_an_old_engine_caches_latent_attention_in_full(estimate):
    assert sizes(estimate(MLA, version="0.6.3+corex.3.2.3")) == (256, 16, 2 * 12 * 16 * 256 * 2)


@pytest.mark.parametrize(
    ("flags", "kv_heads", "share"),
    [
        ("-tp 2", 4, 1 / 2),
        ("--tensor_parallel_size=16", 1, 1 / 8),
        ("-pp 2", 8, 1 / 2),
        ("-pp 3", 8, 11 / 32),
        ("--kv-cache-dtype fp8_e5m2", 8, 1 / 2),
        ("--dtype float32", 8, 2),
        ("--hf-overrides.num_hidden_layers 8", 8, 1 / 4),
        ("""--hf-overrides '{"num_key_value_heads": 2}'""", 2, 1 / 4),
    ],
)
def test_flags_change_a_cards_share(estimate, flags, kv_heads, share):
    assert sizes(estimate(LLAMA_8B, flags)) == (128, kv_heads, 131072 * share)


YARN = {"rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 4096}}


@pytest.mark.parametrize(
    ("more", "flags", "version", "limit"),
    [
        ({}, "", None, 8192),
        ({"seq_length": 2048}, "", None, 2048),
        ({"model_max_length": 65536}, "", "0.6.3", 65536),
        ({"rope_scaling": {"type": "dynamic", "factor": 2.0}}, "", None, 16384),
        ({"rope_parameters": {"rope_type": "llama3", "factor": 8}}, "", None, 8192),
        (YARN, "", "0.17.0", 16384),
        (YARN, "", "0.30.0", None),
        (YARN, "", "0.32.0", 8192),
        ({}, """--rope-scaling '{"type": "linear", "factor": 3}'""", "0.6.3", 24576),
        ({"model_type": "gemma3_text", "rope_scaling": {"type": "linear", "factor": 8}}, "", None, 8192),
        ({"model_type": "gemma2"}, "", "0.6.3", 4096),
        ({"sliding_window": 1024}, "--disable-sliding-window", None, 1024),
        ({"max_position_embeddings": None}, "", None, None),
    ],
)
def test_the_context_limit(shape, more, flags, version, limit):
    assert shape({**SMALL, **more}, flags, version).context_limit == limit


def test_dtype_and_quantisation(shape):
    nested = shape({"text_config": {**SMALL, "quantization_config": {"quant_method": "AWQ"}}})
    assert (nested.dtype, nested.quantization, nested.attention_heads) == ("bfloat16", "awq", 8)
    assert shape(SMALL, "--dtype half -q fp8").dtype == shape({**SMALL, "torch_dtype": "float32"}).dtype == "float16"


@pytest.mark.parametrize(
    ("more", "flags", "message"),
    [
        ({"num_hidden_layers": None}, "", "has no num_hidden_layers"),
        ({"num_hidden_layers": 10**9}, "", "the limit is"),
        ({"num_key_value_heads": "8"}, "", 'num_key_value_heads is "8"'),
        ({"rope_scaling": {"factor": "two"}}, "", "factor is two"),
        ({}, "-tp 0", "at least 1"),
        ({}, "-pp 9", "only 8 layers"),
        ({}, "--max-model-len", "needs a value"),
        ({}, "--max-model-len lots", "not a whole number"),
        ({}, "--gpu-memory-utilization 90", "at most 1"),
        ({}, "--gpu-memory-utilization 0,9", "such as 0.9"),
        ({}, "--hf-overrides {", "not a JSON object"),
        ({}, "--dtype int8", "Use auto"),
        ({}, "--kv-cache-dtype tiny", "not known"),
    ],
)
def test_bad_input_is_named(estimate, more, flags, message):
    with pytest.raises(InputError, match=message):
        estimate({**SMALL, **more}, flags, device=24)
