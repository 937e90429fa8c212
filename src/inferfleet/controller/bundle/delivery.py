"""The controller's half of a patch run: it answers what the host says that it needs."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypedDict

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ...host.base.errors import FleetError
from ...host.patch.request import PatchRequest
from ...host.patch.session import PatchResult
from ...host.patch.shapes import Bundle, Wheel
from .blobs import Blobs
from .compiler import compile_bundle

# The bundles' blobs and the verdicts; then the originals that a wheel's RECORD names; then the work itself.
MAX_CALLS = 3


class Compiled(TypedDict):
    bundles: list[Bundle]
    wheels: list[Wheel]


class Sources(TypedDict):
    """Paths on the controller."""

    bundles: list[str]
    wheels: list[str]


def compile_all(bundles: Iterable[Path], wheels: Iterable[Path]) -> tuple[Compiled, Blobs]:
    blobs = Blobs()
    compiled: Compiled = {
        "bundles": [compile_bundle(folder, blobs) for folder in bundles],
        "wheels": [blobs.add_wheel(path) for path in wheels],
    }
    return compiled, blobs


def deliver(
    request: PatchRequest,
    call: Callable[[PatchRequest, Path | None], PatchResult],
    blobs: Callable[[], Blobs],
    dry: bool = False,
) -> PatchResult:
    """Call the host with the request and an archive of blobs until it needs nothing more. Return its result.

    Only the controller has a PEP 440 library, so the host asks whether the versions that it found are in range.
    The answers become part of the request, which the result carries. In a `dry` run the host keeps no blob.
    """
    wanted: list[str] = []
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch:
        for _ in range(MAX_CALLS):
            archive = Path(scratch, "blobs.zip") if wanted else None
            if archive:
                blobs().pack(wanted, archive)
            result = call(request, archive)
            if not (needs := result.get("needs")):
                return {**result, "request": request}
            wanted = [*(wanted if dry else ()), *needs["blobs"]]
            answers = {f"{version} {spec}": _in_range(version, spec) for version, spec in needs["verdicts"]}
            request = {**request, "verdicts": {**request.get("verdicts", {}), **answers}}
    raise FleetError("the installs kept changing while they were examined. Let other installers finish, and run again.")


def _in_range(version: str, spec: str) -> bool:
    try:
        return SpecifierSet(spec).contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not spec
