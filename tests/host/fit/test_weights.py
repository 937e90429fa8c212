import json

import pytest
from host.fit import models
from host.fit.models import SMALL, shard

from inferfleet.host.base.errors import InputError

GIB = 1 << 30
ONE_GIB = ("BF16", 1 << 14, 1 << 15)
LAYERS = {f"model.layers.{index}.mlp.up_proj.weight": ONE_GIB for index in range(8)}


def weights(estimate, config=SMALL, flags=""):
    return estimate(config, flags, device=80).judgement.card.weights * (1 / GIB)


@pytest.mark.parametrize(
    ("tensors", "flags", "gib"),
    [
        ({}, "", 8),
        ({}, "-tp 4", 2),
        ({}, "--dtype float32", 16),
        ({}, "-q fp8", 4),
        ({}, "--cpu-offload-gb 3", 5),
        ({"model.layers.0.mlp.down_proj.weight": ("F32", 1 << 14, 1 << 15)}, "", 9),
        ({"model.layers.0.mlp.down_proj.qweight": ("I32", 1 << 14, 1 << 14)}, "", 9),
        ({"model.layers.0.self_attn.k_proj.weight": ONE_GIB}, "-tp 8", 1.5),
        ({"model.layers.0.mlp.experts.0.up_proj.weight": ONE_GIB}, "-dp 2", 8.5),
        ({"model.embed_tokens.weight": ONE_GIB, "lm_head.weight": ONE_GIB}, "-pp 4", 3),
        ({"model.layers.8.eh_proj.weight": ONE_GIB, "mtp.layers.0.fc.weight": ONE_GIB}, "", 8),
        ({"h.0.attn.bias": ONE_GIB, "talker.model.layers.0.mlp.weight": ONE_GIB}, "", 8),
    ],
)
def test_tensors_are_sized_and_spread_as_the_engine_does(estimate, tmp_path, tensors, flags, gib):
    shard(tmp_path / "model.safetensors", {**LAYERS, **tensors})
    assert weights(estimate, flags=flags).likely == pytest.approx(gib)


def test_a_tied_output_layer_is_not_loaded(estimate, tmp_path):
    shard(tmp_path / "model.safetensors", {**LAYERS, "lm_head.weight": ONE_GIB})
    assert weights(estimate, {**SMALL, "tie_word_embeddings": True}).likely == 8


def test_an_encoder_that_may_be_left_out_never_refuses(estimate, tmp_path):
    shard(tmp_path / "model.safetensors", {**LAYERS, "visual.blocks.0.mlp.weight": ONE_GIB})
    size = weights(estimate, {**SMALL, "vision_config": {"depth": 1}})
    assert size.least <= 8 < size.likely == 9


@pytest.mark.parametrize("indexed", [True, False])
def test_a_second_copy_in_the_folder_is_not_counted(estimate, tmp_path, indexed):
    shard(tmp_path / "model-1.safetensors", LAYERS)
    shard(tmp_path / ("old.safetensors" if indexed else "consolidated.safetensors"), {"layers.0.w1.weight": ONE_GIB})
    if indexed:
        index = {"weight_map": dict.fromkeys(LAYERS, "model-1.safetensors")}
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    assert weights(estimate).likely == 8


def test_a_small_file_in_another_format_is_not_refused_for_its_config(estimate, tmp_path):
    assert estimate(models.LLAMA_70B, "--max-model-len 1024", device=48).verdict == "no"
    (tmp_path / "model.gguf").write_bytes(b"GGUF")
    assert estimate(models.LLAMA_70B, "--max-model-len 1024", device=48).verdict == "tight"


def test_experts_of_an_unknown_family_never_refuse(estimate):
    routed = {**SMALL, "num_local_experts": 512}
    assert estimate({**routed, "model_type": "mixtral"}, device=24).verdict == "no"
    assert estimate({**routed, "model_type": "new_family"}, device=24).verdict == "tight"


def test_an_unfetched_shard_is_named(estimate, tmp_path):
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match=r"model\.safetensors.*LFS"):
        weights(estimate)
