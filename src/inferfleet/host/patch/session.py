"""What every operation on the patch state begins and ends with."""

from __future__ import annotations

import contextlib
import tempfile
from pathlib import Path
from typing import Iterator, Sequence, TypedDict

from ..base.errors import FindingFields
from ..base.files import make_directory
from ..base.records import locked
from ..base.results import Result
from ..sandbox import undo
from . import journal, losses, report
from .journal import Change
from .request import PatchRequest
from .state import STATE_FILE, State
from .store import Store, Wanted

UNFINISHED = "a switch was interrupted; a real run ends it first, and only then can it be told what would change"


class FoundInstall(TypedDict):
    package: str
    path: str
    version: str | None
    served: bool
    patched: bool


class PatchResult(Result, total=False):
    """Either `needs` alone, or what the operation has to report."""

    needs: Wanted
    changes: list[report.ChangeSummary]
    notes: list[str]
    installs: list[FoundInstall]
    findings: list[FindingFields]
    serving_changed: bool
    planned: list[str]
    request: PatchRequest
    """The controller adds it, with its verdicts."""
    check: bool
    """The command line adds it."""


@contextlib.contextmanager
def session(state_dir: Path, upload: Path | None, check: bool = False) -> Iterator[tuple[Store, list[str]]]:
    """The store, and a note if a switch had to be recovered. With `check`, `state_dir` is only read."""
    with contextlib.ExitStack() as stack:
        notes = []
        if check:
            store = Store(state_dir, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="inferfleet-"))))
        else:
            make_directory(state_dir, 0o700)
            stack.enter_context(locked(state_dir / STATE_FILE))
            # From now on, a store without a state has lost it.
            if not (state_dir / STATE_FILE).exists() and not losses.has_no_state(state_dir):
                State().save(state_dir)
            store = Store(state_dir)
            if undo.is_pending(store.trial):
                notes.append("the files that an interrupted run had changed in place were put back")
                notes += [f"{path} has no copy, and stays changed" for path in undo.put_back(store.trial, late=True)]
            if outcome := journal.recover(state_dir):
                notes.append(f"an interrupted switch was {outcome}")
        if upload:
            store.add_archive(upload)
        yield store, notes


def result_of(changes: Sequence[Change], notes: list[str]) -> PatchResult:
    return {"changed": bool(changes), "changes": report.summary(changes), "notes": notes}
