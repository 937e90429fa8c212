"""Files held in memory, and a staged view as its differences from the disk."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Mapping, Optional

from ..base.files import CHUNK


@dataclass(frozen=True)
class File:
    data: bytes | Path
    """The content, or a file to copy it from."""
    mode: int = 0o644
    link: bool = False
    """A symbolic link, whose target is the content."""

    def read(self) -> bytes:
        return self.data if isinstance(self.data, bytes) else self.data.read_bytes()


Changes = Mapping[Path, Optional[File]]
"""By real path. None means that the file is absent."""


def read_file(path: Path) -> File | None:
    """The file or link at `path`; None if there is anything else, or nothing."""
    if os.path.islink(path):
        return File(os.fsencode(os.readlink(path)), 0o777, link=True)
    return File(path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) if os.path.isfile(path) else None


def copy_exactly(source: IO[bytes], target: IO[bytes], size: int) -> None:
    while size:
        chunk = source.read(min(size, CHUNK))
        if not chunk:
            raise OSError(f"{source.name} ends too early")
        size -= target.write(chunk)


def is_under(path: Path, folder: Path) -> bool:
    return path.parts[: len(folder.parts)] == folder.parts
