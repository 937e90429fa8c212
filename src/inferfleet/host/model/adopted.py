"""Models that the site put on the host. We watch them, and never write to them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterator

from ..base.artifacts import signature
from ..base.errors import Finding, FleetError
from ..base.files import sha256_json
from .contents import files_in
from .shapes import AdoptedModel


def files(path: Path) -> dict[str, Path]:
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise FleetError(f"The model {path} is not on this host. Mount or copy it there, or use {{src: ...}}.")
    return {name: path / name for name in files_in(path) if not name.endswith(".md")}


def describe(path: Path) -> AdoptedModel:
    # Without inode numbers, which some network filesystems assign anew at each mount.
    signatures = {name: signature(file)[:3] for name, file in files(path).items()}
    folders = [os.stat(folder) for folder in (path, *path.resolve().parents)]
    return {
        "path": str(path),
        "signatures": signatures,
        "access": [[status.st_mode, status.st_uid, status.st_gid] for status in folders],
        "stamp": sha256_json([str(path), signatures]),
    }


def findings(model: AdoptedModel) -> Iterator[Finding]:
    path = Path(model["path"])
    now = describe(path)
    before, after = model["signatures"], now["signatures"]
    for name in sorted({*before, *after}):
        if before.get(name) != after.get(name):
            yield Finding("model", str(path if path.is_file() else path / name), _change(before, after, name))
    if now["access"] != model["access"]:
        yield Finding("model", str(path), "the owner or mode of this folder, or of one above it, has changed")


def _change(before: dict[str, list[int]], after: dict[str, list[int]], name: str) -> str:
    if name not in after:
        return "is missing"
    if name not in before:
        return "is new since the server started"
    if after[name][0] < before[name][0]:
        return f"is truncated or replaced: {after[name][0]} bytes, down from {before[name][0]}"
    return "has changed since the server started"
