"""Removing what neither the current nor the previous release needs."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Iterable, Sequence

from ..base import layout
from ..base.errors import FleetError
from ..base.records import locked
from ..base.results import Result
from ..engine import api as engine
from ..model import api as model
from ..serve import release as releases
from ..serve import tool
from ..serve.release import Release
from ..serve.state import PATH, RECORD, HostState


class Pruned(Result):
    removed: list[str]
    bytes: int


def other_releases(state: HostState, staged: Sequence[Release] = (), *, check: bool = False) -> list[str]:
    """With their engines and models."""
    records = [*state.kept_releases(), *staged]
    ids = {state.current, state.previous, *(release.id for release in staged)}
    removed = engine.prune([release.engine for release in records], check=check)
    removed += model.prune([release.model for release in records], check=check)
    stored = [path for path in releases.FOLDER.glob("*.json") if path.stem not in ids]
    if not check:
        for path in stored:
            path.unlink()
        if state.tool and not staged:
            tool.prune(state.tool)
    return [*dict.fromkeys(removed), *map(str, stored)]


def prune(inputs: str | None, *, check: bool) -> Pruned:
    """Also what a switch leaves: failed releases, and dropped deployments' caches. One with these `inputs` stays."""
    if not layout.STATE.is_dir():
        return {"removed": [], "bytes": 0}
    with locked(PATH):
        state = HostState.load()
        kept = state.kept_releases()
        is_lost = len(kept) < len(list(filter(None, [state.current, state.previous]))) or state.unrecorded()
        if state.switch or is_lost or (state.files and not RECORD.load(PATH)):
            raise FleetError("this host has an unfinished switch or a lost record. Run site.yml before you prune it.")
        staged = [one for one in releases.stored() if one.identity["inputs"] == inputs and one not in kept]
        names = {name for release in (*kept, *staged) for name in (*release.deployments, *release.model["deployments"])}
        caches = sorted(path for path in layout.CACHES.glob("*") if path.name not in names and not path.is_symlink())
        removed = [*other_releases(state, staged, check=True), *map(str, filter(Path.is_dir, caches))]
        result: Pruned = {"changed": bool(removed), "removed": removed, "bytes": _freed(map(Path, removed))}
        if removed and not check:
            # A run that has staged one of these is then refused before its drain.
            state.revision += 1
            state.save()
            other_releases(state, staged)
            for path in filter(Path.is_dir, caches):
                shutil.rmtree(path)
    return {**result, "diff": {"prepared": "".join(f"remove {path}\n" for path in removed)}}


def _freed(tops: Iterable[Path]) -> int:
    """A file that has another name elsewhere, as shared weights do, frees nothing. An image's tag is no path."""
    sizes: dict[tuple[int, int], int] = {}
    links: dict[tuple[int, int], int] = {}
    for top in filter(Path.is_absolute, tops):
        inner = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        for status in map(os.lstat, [top] if top.is_file() else inner):
            file = status.st_dev, status.st_ino
            sizes[file], links[file] = status.st_size, links.get(file, status.st_nlink) - 1
    return sum(size for file, size in sizes.items() if not links[file])
