"""`apply` and `verify` from start to end, for `inferfleet patch` and for a packed file."""

from __future__ import annotations

import difflib
import os
import tempfile
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

from ..base import layout
from ..base.errors import FleetError
from . import operations
from .request import PatchRequest
from .session import PatchResult

# The bundles' blobs and the verdicts; then the originals that a wheel's RECORD names; then the work itself.
MAX_CALLS = 3


class Supplier(NamedTuple):
    """Whoever has the bundles."""

    pack: Callable[[Sequence[str], Path], None]
    """Writes an archive of these blobs."""
    in_range: Callable[[str, str], bool]
    """Whether a version is in a PEP 440 range."""


def supply(
    request: PatchRequest, call: Callable[[PatchRequest, Path | None], PatchResult], supplier: Supplier, dry: bool
) -> tuple[PatchResult, PatchRequest]:
    """Repeat `call` until it needs nothing more. The request gains the verdicts. A `dry` call keeps no blob."""
    wanted: list[str] = []
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch:
        for _ in range(MAX_CALLS):
            archive = Path(scratch, "blobs.zip") if wanted else None
            if archive:
                supplier.pack(wanted, archive)
            result = call(request, archive)
            if not (needs := result.get("needs")):
                return result, request
            wanted = [*(wanted if dry else ()), *needs["blobs"]]
            answers = {f"{version} {spec}": supplier.in_range(version, spec) for version, spec in needs["verdicts"]}
            request = {**request, "verdicts": {**request.get("verdicts", {}), **answers}}
    raise FleetError("the installs kept changing while they were examined. Let other installers finish, and run again.")


def apply(state: Path, request: PatchRequest, supplier: Supplier, check: bool = False) -> PatchResult:
    staged, request = supply(
        request, lambda *sent: operations.stage(state, *sent, check=check, diff=check), supplier, check
    )
    if check:
        return {**staged, "check": True}
    # The server need not start in the folder where this command was typed, so a shadow there holds nothing up.
    typed_in = [service["cwd"] for service in request.get("services", ())]
    if any(os.path.dirname(found["subject"]) not in typed_in for found in staged["findings"]):
        return {**staged, "changed": False, "serving_changed": False, "changes": []}
    result, _ = supply(request, lambda *sent: operations.switch(state, *sent), supplier, dry=False)
    return {**result, "notes": list(dict.fromkeys(staged["notes"] + result["notes"]))}


def verify(state: Path, request: PatchRequest, supplier: Supplier) -> PatchResult:
    return supply(request, lambda *sent: operations.verify(state, *sent), supplier, dry=True)[0]


def default_state() -> Path:
    if os.geteuid() == 0:
        return layout.PATCH_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "inferfleet/patch")


def in_words(result: PatchResult) -> Iterator[str]:
    diffs = result.get("diff")
    for diff in diffs if isinstance(diffs, list) else ():
        before, after = diff["before"].splitlines(), diff["after"].splitlines()
        yield from difflib.unified_diff(before, after, diff["before_header"], diff["after_header"], lineterm="")
    for install in result.get("installs", ()):
        served = ", taken as the service's" if install["served"] else ""
        yield f"install: {install['path']} ({install['version'] or 'unknown version'}{served})"
    yield from (f"{change['action']}: {change['path']}" for change in result.get("changes", ()))
    yield from (f"note: {note}" for note in result["notes"])
    yield from (f"{found['kind']}: {found['subject']}: {found['cause']}" for found in result.get("findings", ()))
    if "changes" in result:
        count = len(result["changes"])
        yield f"{'Would change' if result.get('check') else 'Changed'} {count} path{'' if count == 1 else 's'}."
    elif not result["findings"]:
        yield "Every install is as the bundles make it."
