"""What the survey and the rollout ask about a host's engine. Nothing here starts an interpreter."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Sequence

from ..base import layout
from ..base.artifacts import remove_others, store
from ..base.errors import Finding
from ..base.records import Json
from . import folders
from .release import observe

MAX_NAMED_FILES = 50


def findings(record: Json) -> list[Finding]:
    found = folders.findings(Path(record["root"])) if record["root"] else []
    if len(found) > MAX_NAMED_FILES:
        found[MAX_NAMED_FILES:] = [
            Finding("engine", record["root"], f"{len(found) - MAX_NAMED_FILES} more files differ")
        ]
    gone = [
        Finding("engine", path, "is missing") for path in (record["python"], record["vllm"]) if not os.path.exists(path)
    ]
    if gone:
        return list(dict.fromkeys(found + gone))
    before, after = record["observed"], observe(record["python"], record["sites"], record["names"])
    for path in sorted({*before, *after}):
        if before.get(path) != after.get(path):
            change = "removed" if path not in after else "installed" if path not in before else "replaced"
            found.append(Finding("engine", path, f"was {change} after the server started"))
    return found


def stamp(record: Json) -> str:
    """Differs between two records exactly when servers must restart for the engine."""
    return str(record["stamp"])


def prune(records: Sequence[Json]) -> list[str]:
    """Remove the engine folders and packages that none of `records` names, and return their paths."""
    removed = []
    if layout.ENGINES.is_dir():
        # An engine_python may itself point into a folder that we once built.
        used = {
            part for record in records for path in (record["root"], record["python"]) for part in Path(path or "").parts
        }
        with folders.locked():
            removed = remove_others(layout.ENGINES, used)
    return removed + store("packages").prune({sha256 for record in records for sha256 in record.get("packages", ())})
