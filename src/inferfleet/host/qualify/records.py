"""What qualification keeps on a host. None of it is needed to serve, so a damaged record counts as missing."""

from __future__ import annotations

from pathlib import Path
from typing import Collection, TypedDict

from ..base import layout
from ..base.files import make_directory
from ..base.records import RecordKind
from ..serve.release import Release
from .shapes import Qualification, Reading

FOLDER = layout.STATE / "qualified"


class Baseline(TypedDict):
    """It lasts until the switch is finished, so that an interrupted one is still judged against the old release."""

    release: str
    seconds: float
    readings: dict[str, dict[str, Reading]]
    """By the new release's deployments."""


BASELINE = RecordKind("baseline", Baseline, disposable=True)
QUALIFICATION = RecordKind("qualification", Qualification, disposable=True)


def load_baseline(release_id: str | None) -> Baseline | None:
    found = BASELINE.load(FOLDER / "baseline.json")
    return found if found and found["release"] == release_id else None


def save_baseline(baseline: Baseline) -> None:
    make_directory(FOLDER, 0o700)
    BASELINE.replace(FOLDER / "baseline.json", baseline)


def load(release: Release) -> Qualification | None:
    return QUALIFICATION.load(_path(release))


def save(release: Release, qualification: Qualification) -> None:
    make_directory(FOLDER, 0o700)
    QUALIFICATION.replace(_path(release), qualification)


def prune(kept: Collection[Release]) -> None:
    for path in set(FOLDER.glob("*.json")) - set(map(_path, kept)):
        path.unlink()


def _path(release: Release) -> Path:
    # A release's id changes with inferfleet's own version, and its inputs do not.
    return FOLDER / f"{release.identity['inputs']}.json"
