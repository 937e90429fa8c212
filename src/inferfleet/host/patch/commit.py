"""What surrounds the journalled switch: saving what would be lost before it, and pruning the store after it."""

from __future__ import annotations

import dataclasses
import os
import shutil
from pathlib import Path
from typing import Sequence

from ..base.files import make_directory, sync_directory
from . import journal, losses
from .entries import Entry
from .journal import Change
from .state import STAGED_RECORD, State
from .store import Store

STAGED = "staged.json"


def commit(state_dir: Path, store: Store, changes: Sequence[Change], old: State, new: State) -> list[str]:
    """Switch from `old` to `new`, and say what was set aside. The caller holds the lock."""
    for path, file in new.files.items():
        if path not in old.files and (digest := _blob(file.original)) and not store.has(digest):
            store.add(path)
            # Fails if the file has changed since the plan was made.
            store.path(digest, path)
    notes = []
    for path, before, after in changes:
        records = [state.files[path] for state in (old, new) if path in state.files]
        known = [after, *(file.original for file in records), *(file.applied for file in records)]
        if (digest := _blob(before)) and digest not in map(_blob, known):
            copy = set_aside(state_dir, path, digest, path.name)
            notes.append(f"{path} held bytes that inferfleet did not write. They are saved as {copy}")
    # Without the state, nothing says which blobs are originals.
    strays = list(state_dir.glob("blobs/*")) if losses.has_no_state(state_dir) else []
    if changes or dataclasses.replace(State.load(state_dir), switch=new.switch) != new:
        journal.switch(state_dir, store, changes, new)
    plans = [*new.history, STAGED_RECORD.load(state_dir / STAGED)]
    needed = {name for plan in plans if plan for name in plan.get("needs", ())}
    needed.update(_blob(entry) for file in new.files.values() for entry in (file.original, file.applied))
    for blob in (blob for blob in strays if blob.name not in needed):
        notes.append(f"{blob} may be an original, and is saved as {set_aside(state_dir, blob, blob.name, 'blob')}")
    store.keep_only(needed)
    return notes


def set_aside(state_dir: Path, source: Path, digest: str, name: str) -> Path:
    """Keep a copy of someone's work where they can find it. Nothing prunes these."""
    copy = state_dir / "displaced" / f"{digest[:12]}-{name}"
    make_directory(copy.parent, 0o700)
    with source.open("rb") as stream, copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
        target.flush()
        os.fsync(target.fileno())
    sync_directory(copy.parent)
    return copy


def _blob(entry: Entry | None) -> str:
    return entry.value if entry and entry.kind == "file" else ""
