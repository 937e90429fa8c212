"""Turning a sandbox into the staged view."""

from __future__ import annotations

import errno
import os
import shutil
from pathlib import Path

from ..base.errors import FleetError
from ..base.python_paths import children
from .content import Changes, File


def emptied_folders(changes: Changes) -> set[Path]:
    """The folders that `changes` leave with nothing but bytecode. Left in place, each would import as a package."""
    kept = {folder for path, file in changes.items() if file for folder in path.parents}
    touched = {folder for path, file in changes.items() if not file for folder in path.parents}
    emptied: set[Path] = set()
    for folder in sorted(touched - kept, reverse=True):
        if len(folder.parents) > 1 and os.path.isdir(folder) and os.access(folder, os.R_OK):
            left = (Path(entry.path) for entry in children(folder) if entry.name != "__pycache__")
            if all(path in changes or path in emptied for path in left):
                emptied.add(folder)
    return emptied


def folders_written(changes: Changes) -> set[Path]:
    emptied = emptied_folders(changes)
    return {next(folder for folder in path.parents if folder not in emptied) for path in changes}


def stage(changes: Changes) -> None:
    """Carry out `changes`. Call it only inside a sandbox, or within `in_place.undone`."""
    for folder in sorted(emptied_folders(changes), reverse=True):
        try:
            shutil.rmtree(folder)
        except OSError as error:
            if error.errno != errno.EOVERFLOW:
                raise
            raise FleetError(
                f"cannot try the removal of {folder}: a user namespace knows only your own user and primary group, "
                "and the folder has another. Use sudo, or chown it."
            ) from error
    for path in changes:
        if os.path.islink(path) or os.path.isfile(path):
            path.unlink()
    for path, file in changes.items():
        if file:
            put(path, file)


def put(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if file.link:
        path.symlink_to(os.fsdecode(file.read()))
        return
    if isinstance(file.data, bytes):
        path.write_bytes(file.data)
    else:
        shutil.copyfile(file.data, path)
    path.chmod(file.mode)
    # A time long past matches no bytecode on disk, and shows any later write, however soon it comes.
    os.utime(path, (1e9, 1e9))
