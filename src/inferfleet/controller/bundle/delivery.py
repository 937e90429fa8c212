"""The controller's half of a patch run: it answers what the host says that it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypedDict

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from ...host.patch.commands import MAX_CALLS as MAX_CALLS  # Its released place.
from ...host.patch.commands import Supplier, supply
from ...host.patch.request import PatchRequest
from ...host.patch.session import PatchResult
from ...host.patch.shapes import Bundle, Wheel
from .blobs import Blobs
from .compiler import compile_bundle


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
    result, request = supply(request, call, supplier(blobs), dry)
    return {**result, "request": request}


def supplier(blobs: Callable[[], Blobs]) -> Supplier:
    return Supplier(lambda digests, archive: blobs().pack(digests, archive), _in_range)


def _in_range(version: str, spec: str) -> bool:
    try:
        return SpecifierSet(spec).contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not spec
