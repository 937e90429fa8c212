"""The zipapp through which units run the guard and the watchdog."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Iterator

from ..base.errors import Finding
from ..base.files import sha256_file, write_atomic
from ..base.trust import exposure
from . import paths


def versioned(sha256: str) -> Path:
    return paths.TOOL.with_name(f"inferfleet-{sha256[:16]}.pyz")


def stage(content: bytes) -> None:
    sha256 = hashlib.sha256(content).hexdigest()
    if not _is_whole(versioned(sha256), sha256):
        write_atomic(versioned(sha256), content)


def activate(sha256: str) -> None:
    link = paths.TOOL.with_suffix(".new")
    link.unlink(missing_ok=True)
    link.symlink_to(versioned(sha256).name)
    link.replace(paths.TOOL)


def prune(sha256: str) -> None:
    for path in paths.TOOL.parent.glob("inferfleet-*.pyz"):
        if path != versioned(sha256):
            path.unlink()


def findings(sha256: str) -> Iterator[Finding]:
    if not _is_whole(paths.TOOL, sha256):
        yield Finding("tool", str(paths.TOOL), "is missing, was changed, or can be changed by other users")


def _is_whole(path: Path, sha256: str) -> bool:
    return path.is_file() and exposure(path) is None and sha256_file(path) == sha256
