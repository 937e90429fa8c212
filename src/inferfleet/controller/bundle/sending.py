"""`deliver`, for an action whose module takes a patch request."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ...host.base.records import Json
from ..base.action import FleetAction
from .blobs import Blobs
from .delivery import compile_all, deliver

NO_SOURCES: Json = {"bundles": [], "wheels": []}


def call_with_blobs(
    action: FleetAction, task_vars: Json, request: Json, local: Json, arguments: Callable[[Json], Json], dry: bool
) -> Json:
    """`local` names the controller's bundles and wheels. `arguments` gives the module's, for a request."""
    # A call that ends by asking for something may already have cut clients off.
    warnings: list[object] = []

    def call(request: Json, archive: Path | None) -> Json:
        upload = {"upload": action.send(archive)} if archive else {}
        result = action.call_module(task_vars, {**arguments(request), **upload})
        warnings.extend(result.get("warnings", ()))
        return result

    def blobs() -> Blobs:
        return compile_all(map(Path, local["bundles"]), map(Path, local["wheels"]))[1]

    result = deliver(request, call, blobs, dry)
    # Ansible shows equal warnings once, and without their host.
    notes = [f"{task_vars['inventory_hostname']}: {note}" for note in result.get("notes", ())]
    return {**result, "warnings": [*warnings, *notes]}
