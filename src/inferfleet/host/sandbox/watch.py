"""Telling what a command wrote, from the state of the files before and after it."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import Collection, Dict, Iterable, Iterator, Mapping, Tuple

from ..base.python_paths import children

State = Dict[Path, Tuple[int, ...]]
"""By path: the mode, then whatever else would show a write."""


def files_in(tops: Iterable[Path]) -> State:
    found = (item for top in tops if os.path.lexists(top) for item in _walk(top))
    return {path: signature(status) for path, status in found if not stat.S_ISDIR(status.st_mode)}


def writes_in(uppers: Mapping[Path, Path]) -> State:
    """All that the upper layers hold, under the host's names, but for folders that merely lead to it."""
    state: State = {}
    for folder, upper in uppers.items():
        for entry, status in _walk(upper):
            path = folder / entry.relative_to(upper)
            if not stat.S_ISDIR(status.st_mode):
                state[path] = signature(status)
            elif not os.path.isdir(path) or path.stat().st_mode != status.st_mode:
                state[path] = (status.st_mode,)
    return state


def differing(before: State, after: State) -> list[Path]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def everything_in(tops: Iterable[str], skipped: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """With folders and bytecode. Paths are text here, since there may be a whole image's."""
    pending = list(tops)
    while pending:
        name = pending.pop()
        try:
            status = os.lstat(name)
            inner = os.listdir(name) if stat.S_ISDIR(status.st_mode) and os.access(name, os.R_OK | os.X_OK) else ()
        except (FileNotFoundError, NotADirectoryError):
            continue
        yield name, status
        pending += [path for one in inner if (path := f"{name.rstrip('/')}/{one}") not in skipped]


def signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _walk(path: Path) -> Iterator[tuple[Path, os.stat_result]]:
    status = path.lstat()
    yield path, status
    if stat.S_ISDIR(status.st_mode):
        for entry in children(path):
            if entry.name != "__pycache__" and not entry.name.endswith(".pyc"):
                yield from _walk(path / entry.name)
