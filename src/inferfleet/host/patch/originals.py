"""Finding the original files of an install that may have been patched by hand."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Sequence

from ..base.errors import FleetError
from .discovery import Install
from .entries import Entry, owner_of
from .manifest import compare, shipped_files
from .shapes import Wheel
from .state import Managed
from .view import View

MAX_NAMED = 100


def wheel_for(install: Install, wheels: Sequence[Wheel]) -> Wheel | None:
    same = (wheel for wheel in wheels if install.package in wheel["packages"])
    return next((wheel for wheel in same if _plain(wheel["version"]) == _plain(install.version or "")), None)


def take_from_wheel(install: Install, wheel: Wheel, view: View) -> dict[Path, str]:
    """Make the wheel's files the originals. Return the hash of each that differs from what was found."""
    shipped = shipped_files(view.store.path(wheel["record"], wheel["name"]), install.package, install.path)
    recorded = shipped_files(install.record, install.package, install.path)
    if other := next((path for path, digest in recorded.items() if shipped.get(path, digest) != digest), None):
        raise FleetError(
            f"{wheel['name']} is another build than {install.path}: their RECORDs differ for {other}. "
            "Give the wheel that was installed."
        )
    taken = {}
    for path, digest in shipped.items():
        found = view.original(path)
        if found is None or (found.kind == "file" and found.value != digest):
            original = found._replace(value=digest) if found else Entry("file", digest, 0o644, *owner_of(install.path))
            path = view.locate(install.path, path)
            applied = view.managed[path].applied if path in view.managed else original
            view.managed[path] = Managed(install.path, original, applied)
            taken[path] = digest
    return taken


def hand_patches(install: Install, ours: Iterable[Path]) -> str | None:
    """A report of the files that differ from the install's RECORD."""
    shipped = shipped_files(install.record, install.package, install.path)
    if not shipped:
        return None
    leftovers = set(ours)
    lines = [
        f"{path.relative_to(install.path.parent)} ({how})"
        for how, paths in vars(compare(install.path, shipped)).items()
        for path in paths
        if path not in leftovers
    ]
    if not lines:
        return None
    if len(lines) > MAX_NAMED:
        lines[MAX_NAMED:] = [f"and {len(lines) - MAX_NAMED} more, which `inferfleet patch capture` lists"]
    return (
        f"{install.path} differs from its RECORD, and these files become the originals: {', '.join(lines)}. "
        "To start from the vendor's files, give its wheel (patch_original_wheels, or --wheel)."
    )


def unlike_record(install: Install, view: View, before: dict[str, str] | None, scripted: bool) -> dict[str, str]:
    """The originals that differ from RECORD. A step may have skipped them as patched already.

    The whole install is read only once. After that it is the files in `before`, and the sources that are hashed for a
    script anyway.
    """
    shipped = shipped_files(install.record, install.package, install.path)
    if not shipped:
        return {}
    if before is None:
        found = compare(install.path, shipped)
        # A log or an editor's backup must not stop a start.
        paths = {*found.edited, *found.missing, *(path for path in found.added if path.suffix in (".py", ".so"))}
        paths.update(path for path in view.managed if path in shipped)
    else:
        paths = set(map(Path, before))
    for path in view.files(install.path) if scripted else ():
        if path.suffix == ".py" and (entry := view.original(path)) and entry.kind == "file":
            paths.add(path)
    values = {path: fingerprint(view.original(path)) for path in sorted(paths)}
    return {str(path): value for path, value in values.items() if value != shipped.get(path, "")}


def fingerprint(entry: Entry | None) -> str:
    """A file's hash or a link's target, and otherwise empty."""
    return entry.value if entry else ""


def _plain(version: str) -> str:
    return version.lower().replace("_", ".").replace("-", ".")
