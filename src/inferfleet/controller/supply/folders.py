"""Models that are folders on the controller."""

from __future__ import annotations

from pathlib import Path

from ...host.base.records import Json
from ...host.model.contents import files_in
from . import cache


def manifest(folder: Path) -> Json:
    """Each file's checksum and size, by its path within `folder`."""
    return {
        name: {"sha256": cache.checksum(folder / name), "size": (folder / name).stat().st_size}
        for name in files_in(folder)
    }
