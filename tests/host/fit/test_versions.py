"""The cache's layout and its size in tokens, engine by engine."""

import pytest
from host.fit.models import GEMMA4_26B, GPT_OSS_20B, HYBRID_27B, HYBRID_35B, LLAMA_8B, QWEN3_30B, QWEN_7B, SMALL

GIB = 1 << 30
COREX = "0.6.3+corex.3.2.3"
FOUR_CARDS = "-tp 4 --max-model-len 262144 --max-num-seqs 1 --max-num-batched-tokens 8192 --enable-chunked-prefill"
JAMBA = {**SMALL, "model_type": "jamba", "mamba_d_state": 16}


def test_an_old_engine_reserves_cache_for_every_layer_of_a_newer_hybrid(estimate):
    found = estimate(HYBRID_35B, FOUR_CARDS, COREX, 32, 16.728).as_json()
    assert (found["kv_bytes_per_token"], found["kv_needed_gib"], found["verdict"]) == (40960, 10.0, "tight")
    assert found["headroom_gib"] == pytest.approx(0.3, abs=0.1)
    assert found["kv_cache_tokens"] == pytest.approx(16871 * 16, rel=0.01)
    assert "reserves cache for all 40" in found["caveats"][0]


def test_with_a_smaller_share_it_will_not_start_unless_it_is_patched(estimate):
    found = estimate(HYBRID_35B, f"{FOUR_CARDS} --gpu-memory-utilization 0.8", COREX, 32, 16.728)
    assert found.verdict == "tight"
    assert "probably not start" in found.cause
    # The logged 10.3 GiB, less a tenth of the card.
    assert found.as_json()["kv_cache_gib"] == pytest.approx(10.3 - 3.2, abs=0.1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("-tp 3", "28 attention heads"), ("-tp 7", "4 KV heads"), ("--max-model-len 65536", "limit is 32768")],
)
def test_a_launch_that_vllm_refuses_does_not_fit(estimate, flags, cause):
    found = estimate(QWEN_7B, flags, device=80)
    assert (found.verdict, cause in found.cause) == ("tight", True)


def test_a_context_past_the_limit_fits_where_the_environment_allows_it(estimate):
    env = {"VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1"}
    assert estimate(QWEN_7B, "--max-model-len 65536", device=80, env=env).verdict == "fits"


@pytest.mark.parametrize(
    ("config", "version", "size"),
    [
        (HYBRID_35B, "0.9.2", 81920),
        (HYBRID_35B, "0.17.0", 20480),
        ({**HYBRID_35B, "layers_block_type": ["mamba", "mamba", "mamba", "attention"] * 10}, COREX, 20480),
        (JAMBA, "0.6.3", 1024),
        ({**SMALL, "attn_type_list": [0, 1] * 4}, "0.6.3", 8192),
        ({**SMALL, "attn_type_list": [0, 1] * 4}, "0.8.5", 4096),
        ({**SMALL, "num_kv_shared_layers": 4}, "0.6.3", 8192),
    ],
)
def test_which_layouts_an_engine_reads(estimate, config, version, size):
    assert estimate(config, "", version).kv_bytes_per_token == size


def test_v0_sets_a_state_aside_for_every_sequence(estimate):
    few, many = (estimate(HYBRID_35B, f"--max-num-seqs {n}", COREX, 80, 20).as_json() for n in (1, 101))
    assert many["runtime_gib"] - few["runtime_gib"] == pytest.approx(100 * 30 * 2146304 / GIB, abs=0.01)


MTP = """--speculative-config '{"method": "mtp", "num_speculative_tokens": 3}'"""
FP8 = "--kv-cache-dtype fp8 --enable-prefix-caching"


# docs/fit.md names the logs. Each size in GiB is within the logged one's rounding, or else is worked out from the
# logged blocks, so that the two figures check the size of a block and the blocks of a request.
@pytest.mark.parametrize(
    ("config", "version", "flags", "gib", "tokens", "requests"),
    [
        (LLAMA_8B, "0.19.0", "--max-model-len 8192", 58.107, 476000, 58.11),
        (HYBRID_27B, "0.19.0", "--max-model-len 32768", 71.16, 290864, 33.04),
        (GEMMA4_26B, "0.20.2", "--max-model-len 32768", 71.6675, 984297, 30.04),
        (HYBRID_35B, "0.24.0", f"--max-model-len 131072 {FP8}", 5.98, 567978, 4.33),
        (HYBRID_27B, "0.22.0", f"-tp 2 {FP8} {MTP}", 11.03, 622408, 2.37),
    ],
)
def test_the_logged_size_of_a_given_cache(estimate, config, version, flags, gib, tokens, requests):
    found = estimate(config, f"{flags} --kv-cache-memory-bytes {int(gib * GIB)}", version, 96, 15).as_json()
    assert (found["kv_cache_tokens"], found["concurrency"]) == (tokens, requests)


@pytest.mark.parametrize(
    ("version", "flags", "tokens"),
    [
        ("0.7.3", "", 65536),
        ("0.17.0", "", 65536),
        # 8192 blocks, of which a request takes 2048 for its length, and 137 or 265 for its window.
        ("0.24.0", "", 8192 * 32768 // (2048 + 137)),
        ("0.32.0", "", 8192 * 32768 // (2048 + 265)),
        ("0.32.0", "--disable-hybrid-kv-cache-manager", 65536),
        ("0.32.0", "--kv-transfer-config {}", 65536),
    ],
)
def test_newer_engines_count_what_windows_save(estimate, version, flags, tokens):
    found = estimate(GPT_OSS_20B, f"--max-model-len 32K --kv-cache-memory-bytes 3G {flags}", version, 24)
    assert found.as_json()["kv_cache_tokens"] == tokens


@pytest.mark.parametrize(("version", "gib"), [("0.8.3", 4.69), ("0.8.5", 1.19), ("0.17.0", 0.47), ("0.32.0", 0.21)])
def test_the_samplers_peak_follows_the_engine(estimate, version, gib):
    assert estimate(LLAMA_8B, "", version, 24).as_json()["activations_gib"] == pytest.approx(gib, abs=0.02)


@pytest.mark.parametrize(("config", "logged"), [(QWEN3_30B, 2.68), (QWEN_7B, 2.21)])
def test_the_experts_buffers_add_to_the_peak(estimate, config, logged):
    assert estimate(config, "", "0.19.0", 79.19).as_json()["activations_gib"] == pytest.approx(logged, abs=0.05)


def test_a_model_without_keys_has_no_size_in_tokens(estimate):
    assert "kv_cache_tokens" not in estimate({**SMALL, "model_type": "mamba"}, device=24).as_json()


@pytest.mark.parametrize(
    ("more", "flags", "words"),
    [
        ({"model_type": "invented"}, "", "'invented' is not a checked one"),
        ({"layer_types": ["full_attention", "ring_attention"]}, "", "type ring_attention are not known"),
        ({"mamba_layers_in_a_new_notation": "1-7"}, "", "hints at layers"),
        ({"index_head_dim": 128}, "--kv-cache-dtype fp8", "Sparse"),
        ({"vocab_size": None}, "", "lacks vocab_size"),
        ({"is_encoder_decoder": True}, "", "cross-attention"),
        ({"quantization_config": {"kv_cache_scheme": {"num_bits": 8}}}, "", "narrower cache"),
        ({}, "-sc.method eagle3", "draft model"),
        ({}, "--config flags.yml", "--config is not"),
    ],
)
def test_what_is_not_known_is_said(estimate, more, flags, words):
    (caveat,) = estimate({**SMALL, **more}, flags).caveats
    assert words in caveat


@pytest.mark.parametrize(("config", "flags"), [(LLAMA_8B, ""), (GPT_OSS_20B, "-sc.method ngram"), (HYBRID_27B, MTP)])
def test_what_is_known_has_no_caveat(estimate, config, flags):
    assert estimate(config, flags).caveats == []
