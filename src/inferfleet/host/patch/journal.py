"""The all-or-nothing switch.

First the journal is written. Then each new file, and a hard link to each old one, is laid out under a spare name on the
same file system. Only then do the renames start, and saving the state commits them. Until that moment recovery undoes
the switch, which needs no free space; after it, recovery only deletes the spare files.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import uuid
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence, Tuple, TypedDict

from ..base.errors import FleetError
from ..base.files import CHUNK, sync_directory
from ..base.records import RecordKind
from ..sandbox import undo as trials
from .entries import FOLDER, Entry, StoredEntry, describe, is_bytecode_of, owner_of
from .state import State, entry_from
from .store import TRIAL, Store

JOURNAL = "journal.json"
_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_Row = Tuple[str, StoredEntry, StoredEntry, str]
"""A path, what it holds before and after, and the folder for its spare files."""


class Journal(TypedDict):
    switch: str
    changes: list[_Row]


JOURNAL_RECORD = RecordKind("patch journal", Journal)


class Change(NamedTuple):
    path: Path
    before: Entry | None
    after: Entry | None


class _Move(NamedTuple):
    path: Path
    start: Entry | None
    end: Entry | None
    spare: Path
    """Holds `end` until it is renamed to `path`."""

    @property
    def removes(self) -> bool:
        """A rename cannot put a folder in a file's place, or the other way round."""
        return self.start is not None and (self.end is None or (self.start == FOLDER) != (self.end == FOLDER))


def is_unfinished(state_dir: Path) -> bool:
    return (state_dir / JOURNAL).exists() or trials.is_pending(state_dir / TRIAL)


def switch(state_dir: Path, store: Store, changes: Sequence[Change], state: State) -> None:
    """Make the `changes` and save `state`, or do neither. The caller holds the lock."""
    state.switch = uuid.uuid4().hex
    changing = {change.path for change in changes}
    rows: list[_Row] = [
        (str(path), before, after, str(next(folder for folder in path.parents if folder not in changing)))
        for path, before, after in sorted(changes, key=lambda change: change.path)
    ]
    forward, backward = _moves(state.switch, rows)
    try:
        JOURNAL_RECORD.replace(state_dir / JOURNAL, {"switch": state.switch, "changes": rows})
        for move, undo in zip(forward, backward):
            with _naming(move.path):
                _lay_out(move, store)
                _keep_old(undo, store)
        _sync(forward)
        _perform(forward)
        state.save(state_dir)
    except (OSError, FleetError) as error:
        outcome = "The switch had completed" if recover(state_dir) == "finished" else "No install was changed"
        raise FleetError(f"{str(error).rstrip('.')}. {outcome}.") from error
    finally:
        recover(state_dir)


def recover(state_dir: Path) -> str | None:
    """End an interrupted switch, and say whether it was "finished" or "undone". The caller holds the lock."""
    journal = JOURNAL_RECORD.load(state_dir / JOURNAL)
    if journal is None:
        return None
    forward, backward = _moves(journal["switch"], journal["changes"])
    committed = State.load(state_dir).switch == journal["switch"]
    if not committed:
        _perform([move for move in backward if _was_made(move)])
    for move in (*forward, *backward):
        if os.path.lexists(move.spare):
            with _opened(move.spare.parent) as shelf:
                (os.rmdir if move.end == FOLDER else os.unlink)(move.spare.name, dir_fd=shelf)
    _sync(forward)
    for leftover in state_dir.glob(".inferfleet-*"):
        leftover.unlink()
    (state_dir / JOURNAL).unlink()
    sync_directory(state_dir)
    return "finished" if committed else "undone"


def _moves(name: str, rows: Sequence[_Row]) -> tuple[list[_Move], list[_Move]]:
    forward, backward = [], []
    for number, (path, before, after, shelf) in enumerate(rows):
        spare = f"{shelf}/.inferfleet-{name}-{number}"
        forward.append(_Move(Path(path), entry_from(before), entry_from(after), Path(f"{spare}.new")))
        backward.append(_Move(Path(path), entry_from(after), entry_from(before), Path(f"{spare}.old")))
    return forward, backward


def _was_made(undo: _Move) -> bool:
    """Whether the path holds our own work. What an installer has put there since is not ours to undo."""
    current = describe(undo.path)
    halfway = current is None and undo.removes
    return current != undo.end and (current == undo.start or halfway) and (not undo.end or os.path.lexists(undo.spare))


def _lay_out(move: _Move, store: Store) -> None:
    entry, name = move.end, move.spare.name
    if entry is None:
        return
    with _opened(move.spare.parent) as shelf:
        if entry.kind == "link":
            os.symlink(entry.value, name, dir_fd=shelf)
            os.chown(name, entry.uid, entry.gid, dir_fd=shelf, follow_symlinks=False)
            return
        if entry == FOLDER:
            os.mkdir(name, dir_fd=shelf)
            descriptor = os.open(name, _FOLDER_FLAGS, dir_fd=shelf)
            entry = Entry("folder", "", 0o755, *owner_of(move.spare.parent))
        else:
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=shelf)
    try:
        if entry.kind == "file":
            with store.path(entry.value, move.path).open("rb") as source, open(descriptor, "wb", closefd=False) as copy:
                shutil.copyfileobj(source, copy, CHUNK)
        os.fchown(descriptor, entry.uid, entry.gid)
        os.fchmod(descriptor, entry.mode)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _keep_old(undo: _Move, store: Store) -> None:
    if undo.end is None or undo.end.kind != "file":
        _lay_out(undo, store)
        return
    with _opened(undo.path.parent) as folder, _opened(undo.spare.parent) as shelf:
        try:
            os.link(undo.path.name, undo.spare.name, src_dir_fd=folder, dst_dir_fd=shelf, follow_symlinks=False)
        except OSError as error:
            # Some file systems have no hard links, and Linux refuses one to another user's file.
            if error.errno not in (errno.EPERM, errno.EOPNOTSUPP, errno.EMLINK):
                raise
            store.add(undo.path)
            _lay_out(undo, store)


def _perform(moves: Sequence[_Move]) -> None:
    for move in reversed(moves):
        if move.removes and os.path.lexists(move.path):
            with _naming(move.path), _opened(move.path.parent) as folder:
                if move.start == FOLDER:
                    _remove_folder(move.path, folder)
                else:
                    drop_bytecode(move.path)
                    os.unlink(move.path.name, dir_fd=folder)
    for move in moves:
        if move.end:
            with _naming(move.path), _opened(move.spare.parent) as shelf, _opened(move.path.parent) as folder:
                drop_bytecode(move.path)
                os.rename(move.spare.name, move.path.name, src_dir_fd=shelf, dst_dir_fd=folder)
    _sync(moves)


def _remove_folder(path: Path, parent: int) -> None:
    """Remove a folder that we made, unless someone has put files of their own in it."""
    if os.listdir(path) == ["__pycache__"]:
        with _opened(path / "__pycache__") as cache, _opened(path) as folder:
            for name in os.listdir(cache):
                os.unlink(name, dir_fd=cache)
            os.rmdir("__pycache__", dir_fd=folder)
    if not os.listdir(path):
        os.rmdir(path.name, dir_fd=parent)


def drop_bytecode(source: Path) -> None:
    """Python trusts bytecode whose source has the same size and the same time, to the second."""
    if source.suffix == ".py" and (source.parent / "__pycache__").is_dir():
        with _opened(source.parent / "__pycache__") as cache:
            for name in os.listdir(cache):
                if is_bytecode_of(source.name, name):
                    os.unlink(name, dir_fd=cache)


def _sync(moves: Sequence[_Move]) -> None:
    for folder in {path.parent for move in moves for path in (move.path, move.spare)}:
        if folder.is_dir():
            sync_directory(folder)


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[int]:
    """Reach a real path without following links, so that an install's owner cannot steer root's writes."""
    descriptor = os.open("/", os.O_PATH)
    try:
        for depth, name in enumerate(folder.parts[1:], 2):
            access = 0 if depth == len(folder.parts) else os.O_PATH
            descriptor, outer = os.open(name, _FOLDER_FLAGS | access, dir_fd=descriptor), descriptor
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FleetError(f"cannot change {path}: {error.strerror}") from error
