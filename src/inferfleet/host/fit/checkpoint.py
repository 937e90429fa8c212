"""The weights' size from the headers of the safetensors files."""

from __future__ import annotations

import json
import math
import re
from pathlib import Path
from typing import Iterator

from ..base.errors import InputError
from ..model.contents import MAX_HEADER_BYTES
from . import pieces
from .amount import Amount
from .launch import Launch
from .parameters import is_tied, quantized_bits
from .pieces import Piece
from .shape import quantization_of

_FLOATS = ("F64", "F32", "F16", "BF16")
_LAYER = re.compile(r"(?:^|\.)(?:layers?|h|blocks?)\.(\d+)\.")
_TOWER = re.compile(r"vis(ion|ual)|audio|image|speech|projector|resampler|(^|\.)(vpm|apm|vit|tts|mlp1)\.")
_UNLOADED = re.compile(r"(^|\.)(mtp\w*|talker|token2wav|code2wav)\.|inv_freq|_cached$|\.attn\.(masked_)?bias$")
_ROLES = (
    (pieces.EMBEDDING, re.compile(r"(embed_tokens|wte|word_embeddings|tok_embeddings|embed_in)\.weight$")),
    (pieces.HEAD, re.compile(r"lm_head|embed_out|output_layer|^output\.")),
)
_LAYER_ROLES = (
    (pieces.EXPERT, re.compile(r"\.experts\.")),
    (pieces.KEY_VALUE, re.compile(r"\.([kv]_proj|w[kv])\.")),
    (pieces.WHOLE, re.compile(r"_a_proj|norm|\.(gate|router)\.")),
)


def shards_in(folder: Path) -> list[Path]:
    """The files that the engine loads: a folder may hold the same weights twice."""
    index = folder / "model.safetensors.index.json"
    if index.is_file():
        try:
            names = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
            listed = [folder / name for name in names]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{index} is not an index of shards ({error}). Copy or download it again.") from error
        # With only some shards here, the config gives the better figure.
        return listed if all(path.is_file() for path in listed) else []
    found = sorted(path for path in folder.glob("*.safetensors") if not path.name.startswith((".", "adapter")))
    return [path for path in found if not path.name.startswith("consolidated")] or found


def measured(launch: Launch, shards: list[Path]) -> Iterator[Piece]:
    tensors = {name: rest for shard in shards for name, *rest in _tensors(shard)}
    bits, stored = quantized_bits(launch), quantization_of(launch.config).text
    on_loading = bool(launch.shape.quantization and not stored)
    # Such files may hold a weight wider than the card will.
    unpacked = launch.shape.quantization == "compressed-tensors" and "pack" not in str(stored.get("format"))
    for name, (is_float, values, stored_bytes) in tensors.items():
        role, layer = _place(launch, name)
        if _UNLOADED.search(name) or (role == pieces.HEAD and is_tied(launch.config)):
            continue
        size = Amount.exactly(values * launch.value_bytes if is_float else stored_bytes)
        if bits and layer is not None and ((on_loading and is_float) or unpacked):
            narrow = min(size.least, values * bits / 8)
            size = Amount.exactly(narrow) if on_loading else Amount(narrow, size.likely, size.most)
        if layer is not None and layer >= launch.shape.layers:
            continue  # A draft head for speculation.
        certain = role in (pieces.EMBEDDING, pieces.HEAD) or layer is not None
        yield Piece(role, layer, size.widened(0.98 if certain else 0, 1.08 if bits else 1.02))


def _place(launch: Launch, name: str) -> tuple[str, int | None]:
    if _TOWER.search(name):
        return pieces.TOWER, None
    if numbered := _LAYER.search(name):
        role = next((role for role, pattern in _LAYER_ROLES if pattern.search(name)), pieces.SPLIT)
        return role, int(numbered[1])
    return next((role for role, pattern in _ROLES if pattern.search(name)), pieces.SPLIT), None


def _tensors(shard: Path) -> list[tuple[str, bool, int, int]]:
    """Each tensor's name, whether the engine casts it to its dtype, and its values and bytes."""
    try:
        with shard.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            if length > MAX_HEADER_BYTES:
                raise ValueError("it may be a Git LFS pointer")
            header = json.loads(stream.read(length))
        return [
            (name, one["dtype"] in _FLOATS, math.prod(map(int, one["shape"])), _span(*one["data_offsets"]))
            for name, one in header.items()
            if name != "__metadata__"
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"cannot read the header of {shard} ({error}). Fetch it again, or name config.json."
        ) from error


def _span(start: int, end: int) -> int:
    return int(end - start)
