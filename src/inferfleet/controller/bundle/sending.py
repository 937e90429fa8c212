"""`deliver`, for an action whose module takes a patch request."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import cast

from ...host.base.records import Json
from ...host.patch.request import PatchRequest
from ...host.patch.session import PatchResult
from ..base.action import FleetAction
from .blobs import Blobs
from .delivery import Sources, compile_all, deliver

NO_SOURCES: Sources = {"bundles": [], "wheels": []}


def call_with_blobs(
    action: FleetAction,
    task_vars: Json,
    request: PatchRequest,
    local: Sources,
    arguments: Callable[[PatchRequest], Mapping[str, object]],
    dry: bool,
) -> PatchResult:
    """`arguments` gives the module's arguments for a request."""
    # A call that ends by asking for something may already have cut clients off.
    warnings: list[str] = []

    def call(request: PatchRequest, archive: Path | None) -> PatchResult:
        upload = {"upload": action.send(archive)} if archive else {}
        result = cast(PatchResult, action.call_module(task_vars, {**arguments(request), **upload}))
        warnings.extend(result.get("warnings", ()))
        return result

    def blobs() -> Blobs:
        return compile_all(map(Path, local["bundles"]), map(Path, local["wheels"]))[1]

    result = deliver(request, call, blobs, dry)
    # Ansible shows equal warnings once, and without their host.
    notes = [f"{task_vars['inventory_hostname']}: {note}" for note in result.get("notes", ())]
    return {**result, "warnings": [*warnings, *notes]}
