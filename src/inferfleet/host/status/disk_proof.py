"""The proofs after a switch that need no server: the files on disk, and what the interpreter resolves."""

from __future__ import annotations

from ..base.errors import FleetError
from ..base.records import from_stored
from ..patch.preflight import declared_checks
from ..patch.request import Request
from ..serve.release import Release
from ..serve.state import HostState
from .survey import disk_findings


def prove(release: Release, *, patches_only: bool) -> None:
    """So that drift which the switch could not repair does not end in a green run."""
    request = release.patch_request
    if patches_only:
        findings = release.runtime.patch_findings(release.engine, request, release.arguments)
    else:
        findings = list(disk_findings(HostState.load(), release))
    # A layer passed these checks when it was built, and cannot have changed.
    if not findings and release.is_patched_in_place:
        findings = declared_checks(from_stored(Request, request))
    if findings:
        raise FleetError("\n".join(["the switch left the host as it should not be:", *map(str, findings)]))
