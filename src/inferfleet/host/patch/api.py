"""What the rest of inferfleet asks of patching. A `request` is the one that the role `patch` returned."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Iterator, Literal, NamedTuple, TypedDict

from ..base import layout
from ..base.errors import FleetError
from ..base.files import sha256_json
from ..base.records import from_stored
from ..sandbox.content import Changes, is_under
from . import journal
from .entries import Entry
from .identity import rebase
from .plan import make_plan
from .request import ENGINE, PatchRequest, Request
from .restore import guard, revert
from .session import UNFINISHED
from .state import State
from .store import Store
from .watch import findings

__all__ = [
    "applied_request",
    "can_apply",
    "findings",
    "guard",
    "installs",
    "managed_originals",
    "managed_paths",
    "revert",
    "served_files",
    "served_libraries",
    "staged_contents",
    "staged_view",
]
FileAction = Literal["added", "replaced", "removed"]


class InstallSummary(TypedDict):
    path: str
    package: str
    version: str | None
    served: bool
    files: dict[str, FileAction]


class StagedView(NamedTuple):
    changes: Changes
    digest: str
    """Of the patched files, and the same before and after the switch."""


@contextlib.contextmanager
def staged_view(state_dir: Path, request: PatchRequest, upload: Path | None) -> Iterator[StagedView]:
    """How the switch to `request` would change the disk. It only reads `state_dir`, and may raise `Needs`."""
    if journal.is_unfinished(state_dir):
        raise FleetError(UNFINISHED)
    asked = from_stored(Request, request)
    if asked.awaits_model():
        raise FleetError("the patches depend on a model that is not on the host yet")
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch:
        store = Store(state_dir, Path(scratch))
        if upload:
            store.add_archive(upload)
        view = make_plan(state_dir, asked, store).steps.view
        yield StagedView(view.changes(), sha256_json({str(path): file.applied for path, file in view.staged.items()}))


def staged_contents(state_dir: Path, request: PatchRequest) -> dict[Path, str]:
    """The files of the served vllm, and the other patched files that are served, as a staged `request` leaves them.

    Each has its hash, by its path from the site directory.
    """
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch:
        plan = make_plan(state_dir, from_stored(Request, request), Store(state_dir, Path(scratch)))
        view, contents = plan.steps.view, {}
        for root in map(Path, plan.new.served):
            files = view.files(root) if root.name == ENGINE else []
            # Two hosts that compile the same source do not get the same bytes.
            if is_under(root, layout.ENGINES):
                files = [path for path in files if path.suffix != ".so"]
            for path in [*files, *(path for path, file in view.staged.items() if file.root == root)]:
                entry = view.entry(path)
                contents[path.relative_to(root.parent)] = entry.value if entry else "deleted"
        return contents


def managed_paths(state_dir: Path = layout.PATCH_STATE) -> set[str]:
    """Every path that patching has added, replaced or deleted, in the installs of all releases."""
    return set(map(str, State.load(state_dir).files))


def managed_originals(state_dir: Path) -> dict[str, Entry | None]:
    """What each of those paths held before it was patched, unless an installer has replaced it since."""
    files = rebase(State.load(state_dir), Store(state_dir)).files
    return {str(path): file.original for path, file in files.items()}


def applied_request(state_dir: Path) -> str:
    """The digest of the request that the last switch applied."""
    return State.load(state_dir).request


def can_apply(state_dir: Path, request: PatchRequest) -> bool:
    """Whether the host has the bundles' files, so that it needs no controller for them."""
    return all(map(Store(state_dir).has, from_stored(Request, request).blobs()))


def installs(state_dir: Path) -> list[InstallSummary]:
    """Each install and added folder as the last switch left it, with what patching did to its files."""
    state = State.load(state_dir)
    files: dict[Path, dict[str, FileAction]] = {root: {} for root in state.installs if str(root) not in state.parked}
    for path, (root, original, applied) in sorted(state.active_files().items()):
        if original != applied and not (applied and applied.kind == "folder"):
            action: FileAction = "removed" if not applied else "replaced" if original else "added"
            files.setdefault(root, {})[os.path.relpath(path, root.parent)] = action
    return [
        {
            "path": str(root),
            "package": state.installs[root].package if root in state.installs else root.name,
            "version": state.installs[root].version if root in state.installs else None,
            "served": str(root) in state.served,
            "files": changed,
        }
        for root, changed in sorted(files.items())
    ]


def served_files(state_dir: Path, *, changed_only: bool = False) -> list[Path]:
    """The managed files that services load."""
    state = State.load(state_dir)
    return sorted(
        path
        for path, file in state.files.items()
        if str(file.root) in state.served and file.applied and file.applied.kind != "folder"
        if not (changed_only and file.applied == file.original)
    )


def served_libraries(state_dir: Path) -> list[tuple[Path, bool]]:
    """The real path of each library that services can load, and whether its bundle requires them to."""
    return [(Path(path), required) for path, required in sorted(State.load(state_dir).libraries.items())]
