import io
import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inferfleet.host.base.errors import FleetError
from inferfleet.host.model import contents

HEADER = json.dumps({"__metadata__": {}, "w": {"dtype": "U8", "shape": [64], "data_offsets": [0, 64]}}).encode()
SHARD = len(HEADER).to_bytes(8, "little") + HEADER + bytes(64)
POINTER = b"version https://git-lfs.github.com/spec/v1\r\noid sha256:" + b"0" * 64 + b"\r\nsize 9\r\n"


def check(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    contents.require_whole("m", {name: folder / name for name in contents.files_in(folder)})


def torch_file():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.pkl", bytes(100))
    return buffer.getvalue()


@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(SHARD) - 1))
def test_a_shard_cut_anywhere_is_named(tmp_path, length):
    check(tmp_path, {"a.safetensors": SHARD})
    with pytest.raises(FleetError, match=r"a\.safetensors is truncated"):
        check(tmp_path, {"a.safetensors": SHARD[:length]})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no files"),
        ({"a.safetensors": POINTER}, "a.safetensors is a Git LFS pointer"),
        ({"a.safetensors": SHARD, "tokenizer.json": POINTER}, "tokenizer.json is a Git LFS pointer"),
        ({"pytorch_model.bin": POINTER}, "pytorch_model.bin is a Git LFS pointer"),
        ({"pytorch_model.bin": torch_file()[:-30]}, "pytorch_model.bin is truncated"),
        ({"a.safetensors": b"<html>Access denied</html>"}, "not a safetensors file"),
        ({"a.safetensors": SHARD.replace(b"data_", b"DATA_")}, "damaged header"),
        ({"model.safetensors.index.json": b'{"weight_map": {"w": "b.safetensors"}}'}, "b.safetensors is missing"),
        ({"model-00001-of-00002.safetensors": SHARD}, r"only 1 of the 2 shards model-\*-of-00002.safetensors"),
        ({"pytorch_model-2-of-3.bin": torch_file()}, "only 1 of the 3 shards"),
        ({"config.json": b"\xef\xbb\xbf{}"}, "config.json .*BOM"),
    ],
)
def test_each_fault_is_named(tmp_path, files, message):
    with pytest.raises(FleetError, match=message):
        check(tmp_path, files)


def test_a_clone_may_leave_other_formats_unfetched(tmp_path):
    index = b'{"weight_map": {"w": "gone.bin"}}'
    files = {"a.safetensors": SHARD, "b.bin": POINTER, "c.bin": torch_file(), "pytorch_model.bin.index.json": index}
    check(tmp_path, {**files, ".gitattributes": b""})
    assert contents.files_in(tmp_path) == sorted(files)


def test_an_index_overrules_the_count_in_the_shards_names(tmp_path):
    shard = "model-00001-of-00002.safetensors"
    index = json.dumps({"weight_map": {"w": shard}}).encode()
    check(tmp_path, {shard: SHARD, "model.safetensors.index.json": index, "pytorch_model-1-of-2.bin": POINTER})
    (tmp_path / "model.safetensors.index.json").unlink()
    with pytest.raises(FleetError, match="only 1 of the 2 shards model-"):
        check(tmp_path, {})
    check(tmp_path, {"model-00002-of-00002.safetensors": SHARD})


def test_a_folder_of_many_models_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_FILES", 1)
    with pytest.raises(FleetError, match="more than 1 files"):
        check(tmp_path, {"a": b"", "b": b""})
