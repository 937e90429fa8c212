"""Changes as people read them."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, Sequence, TypedDict

from ..base.errors import Finding
from ..base.results import Diff
from .entries import Entry, unchecked_bytecode
from .journal import Change
from .store import Store

MAX_DIFF_BYTES = 1 << 20


class ChangeSummary(TypedDict):
    path: str
    action: Literal["add", "update", "remove"]


def summary(changes: Sequence[Change]) -> list[ChangeSummary]:
    return [
        {"path": str(change.path), "action": "remove" if not change.after else "update" if change.before else "add"}
        for change in changes
    ]


def diffs(changes: Sequence[Change], store: Store) -> list[Diff]:
    """Before and after, in the shape that Ansible's --diff takes. The changes must not have been made yet."""
    found: list[Diff] = []
    for path, before, after in changes:
        old = _text(path if before and before.kind == "file" else None)
        new = _text(store.path(after.value, path) if after and after.kind == "file" else None)
        if old == new or old is None or new is None:
            old, new = _properties(before), _properties(after)
        found.append({"before_header": str(path), "after_header": str(path), "before": old, "after": new})
    return found


def drift(change: Change) -> Finding:
    path, current, wanted = change
    if current == wanted:
        return Finding("bytecode", str(unchecked_bytecode(path)[0]), f"is run unchecked in place of {path}")
    if current is None or wanted is None:
        cause = "is missing" if wanted else "should not be there"
    elif current[:2] != wanted[:2]:
        cause = "differs from what the bundles make it"
    elif current.mode != wanted.mode:
        cause = f"has mode {current.mode:04o}, not {wanted.mode:04o}"
    else:
        cause = f"belongs to {current.uid}:{current.gid}, not {wanted.uid}:{wanted.gid}"
    return Finding("drift", str(path), cause)


def _text(source: Path | None) -> str | None:
    """None for content that is not shown."""
    if source is None:
        return ""
    if source.stat().st_size > MAX_DIFF_BYTES or b"\0" in (content := source.read_bytes()):
        return None
    return content.decode(errors="replace")


def _properties(entry: Entry | None) -> str:
    if entry is None:
        return ""
    if entry.kind == "file":
        return f"sha256 {entry.value}\nmode {entry.mode:04o}\n"
    return f"link to {entry.value}\n" if entry.kind == "link" else "folder\n"
