"""Telling an install from the one that replaced it. A new identity has new originals."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path
from typing import Iterable, Iterator

from ..base import layout
from ..base.files import sha256_file, sha256_json
from ..sandbox.content import is_under
from .discovery import Install
from .entries import FOLDER, Entry, describe
from .manifest import shipped_files
from .state import InstallRecord, Managed, State
from .store import Store

_VERSION = re.compile(rb"""^__version__\b[^'"\n]*=\s*['"]([0-9][^'"\n]*)['"]""", re.MULTILINE)


def version_of(install: Install, state: State, store: Store) -> str | None:
    return install.version if install.metadata else _source_version(install.path, state, store)


def identify(package: str, root: Path, metadata: Path | None, state: State, store: Store) -> str:
    """The version plus the RECORD, if there is one."""
    # Copying a new version over an old one leaves both sets of metadata.
    names = [path.name for path in _metadata_beside(package, root)]
    if metadata is None:
        return sha256_json([root.exists(), names, _source_version(root, state, store)])
    parts = [metadata, *(metadata / name for name in ("METADATA", "PKG-INFO", "RECORD"))]
    return sha256_json([root.exists(), names, [sha256_file(path) for path in parts if path.is_file()]])


def replaced_roots(state: State, store: Store, found: Iterable[Install] = ()) -> list[Path]:
    """The known installs that have been upgraded, reinstalled differently or removed."""
    current = {install.path: install.metadata for install in found}
    return [
        root
        for root, known in state.installs.items()
        if known.identity != identify(known.package, root, current.get(root, _metadata(known)), state, store)
    ]


def absent_roots(state: State) -> set[Path]:
    """The patched installs that are not there now, with the packages that we added beside them. They may come back."""
    patched = {file.root for file in state.files.values()}
    gone = {root for root in patched & set(state.installs) if not root.exists() and not is_under(root, layout.ENGINES)}
    sites = {root.parent for root in gone}
    return gone | {root for root in patched - set(state.installs) if root.parent in sites and not root.exists()}


def rebase(state: State, store: Store, found: Iterable[Install] = ()) -> State:
    """The state without what it remembers of replaced installs, but for our own files that outlived them.

    An install that is only absent stays in it, so the caller must leave `absent_roots` alone.
    """
    records = {install.path: install.record for install in found}
    absent = absent_roots(state)
    replaced = {root: state.installs[root].package for root in set(replaced_roots(state, store, found)) - absent}
    # A package that we added may since have been installed for real.
    added = {file.root for file in state.files.values()} - set(state.installs)
    replaced.update({root: root.name for root in added if _metadata_beside(root.name, root)})
    shipped: dict[Path, str] = {}
    for root, package in replaced.items():
        beside = (folder / "RECORD" for folder in _metadata_beside(package, root))
        shipped.update(shipped_files(records.get(root) or next(beside, None), package, root))
    files = {
        path: file
        for path, file in state.files.items()
        if file.root in absent
        or (_outlived(path, file, shipped.get(path), state) if file.root in replaced else _has_home(file, state))
    }
    installs = {root: known for root, known in state.installs.items() if root not in replaced}
    return dataclasses.replace(state, installs=installs, files=files)


def _outlived(path: Path, file: Managed, shipped: str | None, state: State) -> bool:
    """Whether our bytes are still there, and the original that we kept is the new version's too."""
    if file.applied is None or describe(path) != file.applied:
        return False
    original = file.original.value if file.original else None
    # An upgrade that passed the file by, as one of an editable install does, has brought no new original.
    passed_by = path.lstat().st_ctime_ns <= state.saved_ns and shipped != file.applied.value
    return original == shipped or passed_by


def _has_home(file: Managed, state: State) -> bool:
    """An added package is forgotten with its site directory."""
    parent = state.files.get(file.root.parent)
    return file.root.parent.is_dir() or (parent is not None and parent.applied == FOLDER)


def _metadata(known: InstallRecord) -> Path | None:
    return Path(known.metadata) if known.metadata else None


def _metadata_beside(package: str, root: Path) -> list[Path]:
    return sorted(root.parent.glob(f"{package}-*-info"))


def _source_version(root: Path, state: State, store: Store) -> str | None:
    """Without metadata, the version is what the package's own unpatched source says."""
    for path in (root / name for name in ("_version.py", "version.py", "__init__.py")):
        for source in _unpatched(path, describe(path), state.files.get(path), store):
            if match := _VERSION.search(source.read_bytes()):
                return match[1].decode(errors="replace")
    return None


def _unpatched(path: Path, current: Entry | None, file: Managed | None, store: Store) -> Iterator[Path]:
    if path.is_file() and not (file and file.applied and current and current.value == file.applied.value):
        yield path
    if file and file.original and file.original.kind == "file":
        yield store.path(file.original.value, path)
