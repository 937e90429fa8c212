"""Originals that are lost, or would be: a missing state, and a missing copy in the store."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Mapping

from ..base.errors import Finding
from .discovery import Install
from .entries import describe
from .manifest import compare, shipped_files
from .state import STATE_FILE, Managed, way_out
from .store import Store


def lost_state(state_dir: Path) -> Finding:
    cause = f"is missing, and only it tells the originals in the store from the patched files. {way_out(state_dir)}"
    return Finding("patch_state", str(state_dir / STATE_FILE), cause)


def has_no_state(state_dir: Path) -> bool:
    """Though it has a store. So has a host on which the first version staged a release, and never switched."""
    return not (state_dir / STATE_FILE).exists() and any(state_dir.glob("blobs/*"))


def was_patched(installs: Iterable[Install], store: Store) -> bool:
    """Whether the store has the vendor's version of a file that differs on the disk."""
    for install in installs:
        shipped = shipped_files(install.record, install.package, install.path)
        found = compare(install.path, shipped) if shipped else None
        if found and any(store.has(shipped[path]) for path in (*found.edited, *found.missing)):
            return True
    return False


def lost_originals(files: Mapping[Path, Managed], store: Store) -> dict[Path, str]:
    """The hash of each original that the store lacks."""
    originals = {path: file.original for path, file in files.items() if file.original}
    return {
        path: entry.value for path, entry in originals.items() if entry.kind == "file" and not store.has(entry.value)
    }


def take_back(files: Mapping[Path, Managed], store: Store) -> None:
    """Store again the lost originals that are on the disk, as after a reinstall."""
    for path, digest in lost_originals(files, store).items():
        if (entry := describe(path)) and entry.value == digest:
            store.add(path)


def findings(files: Mapping[Path, Managed], store: Store) -> list[Finding]:
    cause = (
        "the copy of its original is missing from the store, or damaged. Reinstall the same version of the package, "
        "or give its wheel in patch_original_wheels, and run site.yml"
    )
    return [Finding("original", str(path), cause) for path in lost_originals(files, store)]
