"""The proofs after a switch that need no server: the files on disk, and what the interpreter resolves."""

from __future__ import annotations

from ..base import layout
from ..base.errors import FleetError
from ..base.records import from_stored
from ..patch import api as patch
from ..patch.preflight import declared_checks
from ..patch.request import Request
from ..serve.release import Release
from ..serve.state import HostState
from .survey import disk_findings


def prove(release: Release, *, patches_only: bool) -> None:
    """So that drift which the switch could not repair does not end in a green run."""
    request = release.patch_request
    found = patch.findings(layout.PATCH_STATE, request) if patches_only else disk_findings(HostState.load(), release)
    if findings := list(found) or declared_checks(from_stored(Request, request)):
        raise FleetError("\n".join(["the switch left the host as it should not be:", *map(str, findings)]))
