import json

import pytest
from host.inspection.kit import package

from inferfleet.host.base.errors import InputError
from inferfleet.host.model import config as model_config
from inferfleet.host.patch import head_sizes

METHOD = """\
SIZES = (64, 128)  # 支持
class Backend:
    OWN: list = [64, 128]
    @classmethod
    def get_supported_head_sizes(
        cls,
    ) -> "list[int]":
        '''列表 [1, 2]'''

        %s

    def other(self):
        return [64, 128]
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "body",
    [
        "return [64, 128]",
        "return (64, 128,)",
        "return 64, 128",
        "return [  # not 100\n            64,\n            128,  # 999\n        ]",
        "return list(SIZES)",
        "return cls.OWN",
        "return [size * 64 for size in range(1, 3)]",
        "if cls is None:\n            return [32]\n        return [64, 128]",
    ],
)
def test_every_spelling_of_the_list(body, newline):
    source = (METHOD % body).replace("\n", newline).encode()
    result = head_sizes.edits([512, 100, 128], {"vllm/a.py": source})
    scope = {}
    exec(result.files["vllm/a.py"], scope)
    assert list(scope["Backend"].get_supported_head_sizes()) == [64, 100, 128, 512]
    assert scope["Backend"]().other() == [64, 128]
    assert "no new kernel" in result.note


@pytest.mark.parametrize("body", ["return []", "return Paged.get_supported_head_sizes()", "raise NotImplementedError"])
def test_an_engine_with_no_list_is_reported_and_left_alone(body):
    result = head_sizes.edits([100], {"vllm/a.py": (METHOD % body).encode()})
    assert (result.files, result.found) == ({}, False)
    assert "no list" in result.note


def test_a_size_that_is_there_changes_nothing():
    result = head_sizes.edits([64], {"vllm/a.py": (METHOD % "return [64]").encode()})
    assert (result.files, result.found) == ({}, True)


def test_newer_syntax_elsewhere_in_the_file_and_no_final_newline():
    source = b"type Sizes[T] = list[T]\ndef get_supported_head_sizes() -> Sizes[int]:\n    return [64]"
    assert head_sizes.edits([80], {"a": source}).files == {"a": source.replace(b"[64]", b"[64, 80]")}


def test_candidates(top):
    vllm = package(top, files={"ops/a.py": METHOD, "b.py": "x.get_supported_head_sizes()"})
    assert head_sizes.candidates(vllm) == ["vllm/ops/a.py"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    ("config", "size"),
    [
        ({"head_dim": 128, "hidden_size": 1024, "num_attention_heads": 16}, 128),
        ({"head_dim": None, "hidden_size": 3200, "num_attention_heads": 32}, 100),
        ({"n_embd": 768, "n_head": 12}, 64),
        ({"d_kv": 64, "d_model": 512, "num_heads": 6}, 64),
        ({"hidden_size": 99, "text_config": {"head_dim": 256}, "vision_config": {"head_dim": 72}}, 256),
        ({"thinker_config": {"text_config": {"head_dim": 96}}}, 96),
        ({"text_config": None, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "head_dim": 64}, 576),
    ],
)
def test_the_models_head_size(top, config, size, encoding):
    (top / "config.json").write_text(json.dumps(config), encoding=encoding)
    assert model_config.head_size(top) == model_config.head_size(top / "config.json") == size


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("{", "not JSON"),
        ("[]", "no JSON object"),
        ('{"hidden_size": 64, "num_attention_heads": 0}', "gives no head size"),
        ('{"head_dim": "128"}', 'head_dim is "128"'),
    ],
)
def test_a_bad_config_is_named(top, text, cause):
    if text:
        (top / "config.json").write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        model_config.head_size(top)
    assert "config.json" in str(error.value)
