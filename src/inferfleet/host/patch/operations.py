"""Stage and switch, for the Ansible modules and the command line; and verify, for the command line."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any, Callable, Iterable, TypeVar, cast

from ..base.errors import Finding, FindingFields, FleetError
from ..base.records import from_stored
from . import journal, originals, preflight, report, watch
from .commit import STAGED, commit, set_aside
from .plan import Plan, make_plan
from .request import PatchRequest, Request
from .scripts import NotRun
from .session import UNFINISHED, FoundInstall, PatchResult, result_of, session
from .state import STAGED_RECORD
from .store import Needs

Operation = TypeVar("Operation", bound=Callable[..., PatchResult])


def _asking(operation: Operation) -> Operation:
    """Turn what the host needs from the controller into a result."""

    @functools.wraps(operation)
    def ask(*arguments: Any, **options: Any) -> PatchResult:
        try:
            return operation(*arguments, **options)
        except Needs as needs:
            return {"needs": needs.wanted}

    return cast(Operation, ask)


@_asking
def stage(
    state_dir: Path, request: PatchRequest, upload: Path | None, *, check: bool = False, diff: bool = False
) -> PatchResult:
    """Store the blobs, and run every check. No install changes, but to end an interrupted switch."""
    asked = from_stored(Request, request)
    with session(state_dir, upload, check) as (store, recovered):
        if check and journal.is_unfinished(state_dir):
            return {**result_of([], [UNFINISHED]), "changed": True, "serving_changed": True}
        if check and asked.awaits_model():
            return asked.outline()
        plan = make_plan(state_dir, asked, store)
        preflight.prove(plan)
        if not check:
            STAGED_RECORD.replace(state_dir / STAGED, plan.new.history[0])
        return {
            **_outcome(plan, [*recovered, *_new_hand_patches(plan), *plan.notes], diff),
            "serving_changed": plan.serving_changed or bool(recovered),
            "findings": _fields(watch.shadows(plan.new, plan.steps.view)),
        }


@_asking
def switch(state_dir: Path, request: PatchRequest, upload: Path | None, *, diff: bool = False) -> PatchResult:
    with session(state_dir, upload) as (store, recovered):
        plan = make_plan(state_dir, from_stored(Request, request), store)
        proved = [*plan.old.history, STAGED_RECORD.load(state_dir / STAGED)]
        if plan.digest not in [earlier["plan"] for earlier in proved if earlier]:
            preflight.prove(plan)
        result = _outcome(plan, [*recovered, *plan.notes], diff)
        for path, digest in plan.former_originals().items():
            copy = set_aside(state_dir, store.path(digest, path), digest, path.name)
            result["notes"].append(f"the former original of {path} is saved as {copy}")
        result["notes"] += commit(state_dir, store, plan.changes, plan.old, plan.new)
        return {**result, "findings": _fields(watch.shadows(plan.new))}


@_asking
def verify(state_dir: Path, request: PatchRequest, upload: Path | None) -> PatchResult:
    """Compare the host with what the request makes of it, whatever was applied. Nothing is written."""
    asked = from_stored(Request, request)
    with session(state_dir, upload, check=True) as (store, _):
        if found := watch.unfinished(state_dir):
            return {"findings": _fields(found), "notes": []}
        try:
            plan = make_plan(state_dir, asked, store, read_only=True)
        except NotRun as error:
            return {"findings": _fields([Finding("script", str(state_dir), str(error))]), "notes": []}
        found = [*map(report.drift, plan.changes), *watch.shadows(plan.new, plan.steps.view if plan.changes else None)]
        found = found or preflight.declared_checks(asked)
        return {"findings": _fields(found), "notes": plan.notes, "installs": _installs(plan)}


def unshadowed(result: PatchResult) -> PatchResult:
    """The result of `stage` or `switch`, unless a service would load something else."""
    if found := result.pop("findings", None):
        lines = (str(Finding(**finding)) for finding in found)
        raise FleetError("\n".join(["A service would not load the patched files:", *lines]))
    return result


def _fields(findings: Iterable[Finding]) -> list[FindingFields]:
    return [cast(FindingFields, vars(found)) for found in findings]


def _new_hand_patches(plan: Plan) -> list[str]:
    reports = []
    for install in plan.steps.targets.installs:
        known, before = plan.new.installs[install.path], plan.old.installs.get(install.path)
        if known.patched and not known.wheel and not (before and before.patched):
            reports.append(originals.hand_patches(install, plan.old.files))
    return list(filter(None, reports))


def _installs(plan: Plan) -> list[FoundInstall]:
    return [
        {
            "package": known.package,
            "path": str(root),
            "version": known.version,
            "served": known.served,
            "patched": known.patched,
        }
        for root, known in plan.new.installs.items()
        if str(root) not in plan.new.parked
    ]


def _outcome(plan: Plan, notes: list[str], diff: bool) -> PatchResult:
    shown: PatchResult = {"diff": report.diffs(plan.changes, plan.steps.view.store)} if diff else {}
    return {**result_of(plan.changes, notes), "installs": _installs(plan), **shown}
