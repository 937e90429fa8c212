"""Models that are folders on the controller."""

from __future__ import annotations

from pathlib import Path

from ...host.model.contents import files_in
from ...host.model.shapes import Manifest
from . import cache


def manifest(folder: Path) -> Manifest:
    return {
        name: {"sha256": cache.checksum(folder / name), "size": (folder / name).stat().st_size}
        for name in files_in(folder)
    }
