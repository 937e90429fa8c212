"""Models that we deliver: folders of hard links into the store, so that two revisions share their common files."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Iterator, Sequence

from ..base import layout
from ..base.artifacts import Item, remove_others, signature, store
from ..base.errors import Finding
from ..base.files import make_directory, sha256_json, write_atomic
from .contents import files_in
from .shapes import ManagedModel, Manifest, ModelFile

# Rewritten whenever we change the folder, which tells that a running server may have loaded something else.
MARK = ".inferfleet"


def item(file: ModelFile) -> Item:
    return Item(file["sha256"], "content", file["size"])


def folder_for(name: str, manifest: Manifest) -> Path:
    label = re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-.")[:80] or "model"
    return layout.MODELS / f"{label}-{sha256_json(manifest)[:16]}"


def assemble(folder: Path, manifest: Manifest, *, check_mode: bool) -> bool:
    """Make `folder` hold the manifest's files, which are in the store, and no others. Return whether it did not."""
    weights = store("weights")
    wrong = [name for name, file in manifest.items() if not _same(folder / name, weights.path(item(file)))]
    extra = _extra(folder, manifest)
    closed = _closed(folder, manifest)
    renew = bool(wrong or extra or not (folder / MARK).exists())
    if check_mode:
        return renew or bool(closed)
    for path in closed:
        path.chmod(0o755)
    if renew:
        write_atomic(folder / MARK, os.urandom(16).hex().encode())
    with _keeping_seals([item(file) for file in manifest.values()]):
        for name in extra:
            (folder / name).unlink()
        for name in wrong:
            target = folder / name
            temporary = target.with_name(".inferfleet-link")
            make_directory(target.parent)
            temporary.unlink(missing_ok=True)
            os.link(weights.path(item(manifest[name])), temporary)
            os.replace(temporary, target)
    return renew or bool(closed)


def describe(folder: Path, manifest: Manifest) -> ManagedModel:
    return {"path": str(folder), "manifest": manifest, "stamp": _mark(folder)}


def findings(model: ManagedModel) -> Iterator[Finding]:
    folder, manifest, weights = Path(model["path"]), model["manifest"], store("weights")
    if not folder.is_dir():
        yield Finding("model", str(folder), "is missing")
        return
    for name, file in manifest.items():
        path = folder / name
        if not path.is_file():
            yield Finding("model", str(path), "is missing")
        elif path.stat().st_size < file["size"]:
            yield Finding("model", str(path), f"is truncated: {path.stat().st_size} of {file['size']} bytes")
        elif signature(path) != weights.sealed(item(file)):
            yield Finding("model", str(path), "has changed since it was checked")
    for name in _extra(folder, manifest):
        yield Finding("model", str(folder / name), "is no part of the model")
    for path in _closed(folder, manifest):
        yield Finding("model", str(path), "no longer has mode 0755")
    if _mark(folder) != model["stamp"]:
        yield Finding("model", str(folder), "was repaired after the server started")


def prune(kept: Sequence[ManagedModel], paths_in_use: Sequence[Path], *, check: bool = False) -> list[str]:
    items = [item(file) for model in kept for file in model["manifest"].values()]
    names = {part for path in paths_in_use for part in path.resolve().parts}
    with _keeping_seals([] if check else items):
        removed = remove_others(layout.MODELS, names, check=check)
    return removed + store("weights").prune({entry.sha256 for entry in items}, check=check)


@contextlib.contextmanager
def _keeping_seals(items: Sequence[Item]) -> Iterator[None]:
    """Adding or removing a hard link changes a file's ctime, which must not make us read the weights again."""
    weights = store("weights")
    before = {entry: signature(weights.path(entry)) for entry in items if weights.path(entry).exists()}
    whole = [entry for entry, found in before.items() if found == weights.sealed(entry)]
    yield
    for entry in whole:
        after = signature(weights.path(entry))
        if after != before[entry] and after[:2] == before[entry][:2]:
            weights.seal(entry)


def _mark(folder: Path) -> str:
    return (folder / MARK).read_text() if (folder / MARK).exists() else ""


def _same(path: Path, stored: Path) -> bool:
    return path.exists() and stored.exists() and path.samefile(stored)


def _extra(folder: Path, manifest: Manifest) -> list[str]:
    return [name for name in files_in(folder) if name not in manifest] if folder.is_dir() else []


def _closed(folder: Path, manifest: Manifest) -> list[Path]:
    folders = {folder / parent for name in manifest for parent in Path(name).parents}
    return sorted(path for path in folders if path.is_dir() and path.stat().st_mode & 0o777 != 0o755)
