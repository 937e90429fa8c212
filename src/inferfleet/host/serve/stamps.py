"""What a server was started with. Comparing stamps needs no clock, so a clock that steps cannot hide a change."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from ..base import layout, systemd
from ..base.files import sha256_json
from ..base.records import Json, load_record, save_record
from ..engine import api as engine
from ..model import api as model
from ..patch import api as patch
from . import paths, unit_files
from .release import Release

FOLDER = layout.STATE / "started"


def record_start(release: Release, name: str, invocation: str) -> None:
    """Called by the guard. The unit's files count as they are on the disk, not as they should be."""
    on_disk = {path: {**file, "text": unit_files.text_on_disk(Path(path))} for path, file in release.files.items()}
    on_disk.update({str(path): {"text": "", "used_by": [name]} for path in unit_files.drop_ins(name)})
    stamp = _stamp(dataclasses.replace(release, files=on_disk), name)
    # Then systemd is starting the unit from some earlier text.
    if systemd.show(paths.unit_name(name)).needs_reload:
        stamp["unit"] = None
    save_record(FOLDER / f"{name}.json", {"invocation": invocation, "stamp": stamp})


def outdated_parts(release: Release, name: str, unit: systemd.Unit) -> list[str]:
    """Which of the things that the running server uses differ from `release`'s."""
    started = load_record(FOLDER / f"{name}.json")
    if started is None or started["invocation"] != unit.invocation:
        return ["unit"]
    return [part for part, value in _stamp(release, name).items() if started["stamp"].get(part) != value]


def _stamp(release: Release, name: str) -> Json:
    unit = {path: file["text"] for path, file in release.files.items() if name in file["used_by"]}
    patched = {str(path): _version_of(path) for path in patch.served_files(layout.PATCH_STATE)}
    return {
        "unit": sha256_json(unit),
        "engine": engine.stamp(release.engine),
        "model": model.stamp(release.model, name),
        "patched files": sha256_json(patched),
    }


def _version_of(path: Path) -> list[int] | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    # ctime, because nobody can set it back after an edit.
    return [status.st_ino, status.st_ctime_ns]
