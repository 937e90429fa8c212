"""Stage and switch, for the Ansible modules and the command line; and verify, for the command line."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any, Callable

from ..base.errors import Finding, FleetError
from ..base.records import Json, load_record, save_record
from . import journal, originals, preflight, report, watch
from .commit import STAGED, commit, set_aside
from .plan import Plan, make_plan
from .request import Request
from .session import UNFINISHED, result_of, session
from .store import Needs


def _asking(operation: Callable[..., Json]) -> Callable[..., Json]:
    """Turn what the host needs from the controller into a result."""

    @functools.wraps(operation)
    def ask(*arguments: Any, **options: Any) -> Json:
        try:
            return operation(*arguments, **options)
        except Needs as needs:
            return {"needs": needs.wanted}

    return ask


@_asking
def stage(state_dir: Path, request: Json, upload: Path | None, *, check: bool = False, diff: bool = False) -> Json:
    """Take in the blobs, and make every refusal. No install changes, but to end an interrupted switch."""
    with session(state_dir, upload, check) as (store, recovered):
        if check and journal.is_unfinished(state_dir):
            return {**result_of([], [UNFINISHED]), "changed": True, "serving_changed": True}
        if check and Request(**request).awaits_model():
            return Request(**request).outline()
        plan = make_plan(state_dir, Request(**request), store)
        preflight.prove(plan)
        if not check:
            save_record(state_dir / STAGED, plan.new.history[0])
        return {
            **_outcome(plan, [*recovered, *_first_contact(plan), *plan.notes], diff),
            "serving_changed": plan.serving_changed or bool(recovered),
            "findings": [vars(found) for found in watch.shadows(plan.new, plan.steps.view)],
        }


@_asking
def switch(state_dir: Path, request: Json, upload: Path | None, *, diff: bool = False) -> Json:
    with session(state_dir, upload) as (store, recovered):
        plan = make_plan(state_dir, Request(**request), store)
        proved = [*plan.old.history, load_record(state_dir / STAGED) or {}]
        if plan.digest not in [earlier.get("plan") for earlier in proved]:
            preflight.prove(plan)
        result = _outcome(plan, [*recovered, *plan.notes], diff)
        for path, digest in plan.former_originals().items():
            copy = set_aside(state_dir, store.path(digest, path), digest, path.name)
            result["notes"].append(f"the former original of {path} is saved as {copy}")
        result["notes"] += commit(state_dir, store, plan.changes, plan.old, plan.new)
        return {**result, "findings": [vars(found) for found in watch.shadows(plan.new)]}


@_asking
def verify(state_dir: Path, request: Json, upload: Path | None) -> Json:
    """Compare the host with what the request makes of it, whatever was applied. Nothing is written."""
    with session(state_dir, upload, check=True) as (store, _):
        if found := watch.unfinished(state_dir):
            return {"findings": list(map(vars, found)), "notes": []}
        plan = make_plan(state_dir, Request(**request), store)
        found = [*map(report.drift, plan.changes), *watch.shadows(plan.new, plan.steps.view if plan.changes else None)]
        found = found or preflight.declared_checks(Request(**request))
        return {"findings": list(map(vars, found)), "notes": plan.notes, "installs": _installs(plan)}


def unshadowed(result: Json) -> Json:
    """The result of `stage` or `switch`, unless a service would load something else."""
    if found := result.pop("findings", None):
        lines = (str(Finding(**finding)) for finding in found)
        raise FleetError("\n".join(["A service would not load the patched files:", *lines]))
    return result


def _first_contact(plan: Plan) -> list[str]:
    reports = []
    for install in plan.steps.targets.installs:
        known, before = plan.new.installs[install.path], plan.old.installs.get(install.path)
        if known.patched and not known.wheel and not (before and before.patched):
            reports.append(originals.hand_patches(install, plan.old.files))
    return list(filter(None, reports))


def _installs(plan: Plan) -> list[Json]:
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


def _outcome(plan: Plan, notes: list[str], diff: bool) -> Json:
    shown = {"diff": report.diffs(plan.changes, plan.steps.view.store)} if diff else {}
    return {**result_of(plan.changes, notes), "installs": _installs(plan), **shown}
