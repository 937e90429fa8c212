"""Putting files back from the host's own store: the originals, or the patched ones before a start."""

from __future__ import annotations

from pathlib import Path
from typing import Collection, Sequence

from ..base.errors import Finding, FleetError
from . import journal, report, watch
from .commit import STAGED, commit
from .identity import absent_roots, rebase
from .plan import changes_to
from .session import PatchResult, result_of, session
from .state import State, refuse_unknown_keys
from .store import Store


def revert(state_dir: Path) -> PatchResult:
    """Restore the originals in every install that `state_dir` knows."""
    if not state_dir.exists():
        return result_of([], [])
    with session(state_dir, None) as (store, recovered):
        old = rebase(State.load(state_dir), store)
        refuse_unknown_keys(state_dir)
        absent = absent_roots(old)
        kept = State(
            installs={root: known for root, known in old.installs.items() if root in absent},
            files={path: file for path, file in old.files.items() if file.root in absent},
            parked=sorted(map(str, absent)),
        )
        changes = changes_to({path: file.original for path, file in old.files.items() if path not in kept.files})
        (state_dir / STAGED).unlink(missing_ok=True)
        notes = [f"{root} is absent, so its originals stay in {state_dir}" for root in kept.installs]
        return result_of(changes, recovered + notes + commit(state_dir, store, changes, old, kept))


def guard(state_dir: Path) -> list[str]:
    """Before a server starts: end an interrupted switch and repair drift, or refuse. Return what was done."""
    if not state_dir.exists():
        return []
    with session(state_dir, None) as (store, notes):
        state = State.load(state_dir)
        files = state.active_files()
        served = {file.root for file in files.values() if str(file.root) in state.served}
        replaced = watch.replacements(state, store)
        _refuse_start([found for root, found in replaced.items() if root in served])
        _refuse_start(watch.hand_patches(state, list(map(Path, state.served))))
        notes += _repair(state_dir, store, state, served)
        for path in (path for path, file in files.items() if file.root in served and file.applied != file.original):
            journal.drop_bytecode(path)
        # An added package whose site directory has gone is not to be made again.
        others = {file.root for file in rebase(state, store).active_files().values()} - served - set(replaced)
        others -= absent_roots(state)
        try:
            notes += _repair(state_dir, store, state, others)
        except (FleetError, OSError) as error:
            notes.append(f"not repaired, in an install that no service loads: {error}")
        _refuse_start(watch.shadows(state) if served else [])
        return notes


def _repair(state_dir: Path, store: Store, state: State, roots: Collection[Path]) -> list[str]:
    changes = changes_to({path: file.applied for path, file in state.files.items() if file.root in roots})
    notes = [f"repaired: {report.drift(change)}" for change in changes]
    return notes + commit(state_dir, store, changes, state, state) if changes else []


def _refuse_start(found: Sequence[Finding]) -> None:
    if found:
        raise FleetError("\n".join(["refusing to start an engine that is not as it was patched:", *map(str, found)]))
