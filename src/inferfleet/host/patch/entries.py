"""What is, was or should be at a path."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import Any, Literal, NamedTuple, Optional, Sequence

from ..base.errors import FleetError
from ..base.files import sha256_file

UNCHECKED_BYTECODE = (1).to_bytes(4, "little")


class Entry(NamedTuple):
    """A file, link or folder. None stands for nothing."""

    kind: Literal["file", "link", "folder"]
    value: str = ""
    """A file's sha256, or a link's target."""
    mode: int = 0
    uid: int = -1
    gid: int = -1


FOLDER = Entry("folder")
StoredEntry = Optional[Sequence[Any]]
"""An `Entry`'s fields in order, as JSON holds them."""


def describe(path: Path) -> Entry | None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return FOLDER
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", os.readlink(path), 0, *_owner(status))
    if not stat.S_ISREG(status.st_mode):
        raise FleetError(f"{path} is a special file, where a regular one belongs. Remove it.")
    return Entry("file", sha256_file(path), stat.S_IMODE(status.st_mode), *_owner(status))


def owner_of(folder: Path) -> tuple[int, int]:
    return _owner(os.stat(folder))


def _owner(status: os.stat_result) -> tuple[int, int]:
    # Only root can choose a file's owner, so it is no part of another user's result.
    return (status.st_uid, status.st_gid) if os.geteuid() == 0 else (-1, -1)


def is_bytecode_of(source: str, name: str) -> bool:
    return source.endswith(".py") and name.startswith(source[:-2]) and name.endswith(".pyc")


def unchecked_bytecode(path: Path) -> list[Path]:
    """Bytecode that Python would run without a look at the source in `path` (PEP 552)."""
    cache, source = path.with_name("__pycache__"), path.name
    found = []
    for name in os.listdir(cache) if source.endswith(".py") and cache.is_dir() else ():
        if is_bytecode_of(source, name) and (cache / name).is_file():
            with (cache / name).open("rb") as stream:
                if stream.read(8)[4:] == UNCHECKED_BYTECODE:
                    found.append(cache / name)
    return found
