"""The staged view: the original files plus the steps so far. It never depends on what was applied before."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Mapping

from ..base.errors import FleetError
from ..sandbox.content import File, is_under
from .entries import FOLDER, Entry, describe, owner_of
from .manifest import files_under
from .state import Managed
from .store import Store

MAX_LINKS = 40


class View:
    def __init__(self, store: Store, managed: Mapping[Path, Managed]) -> None:
        self.store = store
        self.managed = dict(managed)
        """The paths whose originals may not be on disk."""
        self.staged: dict[Path, Managed] = {}
        self._on_disk: dict[Path, Entry | None] = {}

    def on_disk(self, path: Path) -> Entry | None:
        if path not in self._on_disk:
            self._on_disk[path] = describe(path)
        return self._on_disk[path]

    def original(self, path: Path) -> Entry | None:
        return self.managed[path].original if path in self.managed else self.on_disk(path)

    def entry(self, path: Path) -> Entry | None:
        return self.staged[path].applied if path in self.staged else self.original(path)

    def read(self, path: Path) -> File | None:
        """The file at `path`, through links."""
        path, entry = self._follow(path)
        return self._file(path, entry) if entry and entry.kind == "file" else None

    def files(self, folder: Path) -> list[Path]:
        ours = {path for path in (*self.managed, *self.staged) if is_under(path, folder)}
        present = {path for path in ours if self.entry(path) not in (None, FOLDER)}
        return sorted(present.union(set(files_under(folder)) - ours))

    def locate(self, root: Path, path: Path) -> Path:
        """`path` with its folders' links resolved. It must stay in `root`."""
        located = path if path == root else Path(os.path.realpath(path.parent), path.name)
        if not is_under(located, root):
            raise FleetError(f"{path} leads by a symbolic link to {located}, outside {root}. Remove the link.")
        return located

    def write(self, root: Path, path: Path, digest: str, mode: int | None = None, executable: bool = False) -> None:
        """Stage a file. Unless `mode` is given, it keeps the mode of the file that it replaces."""
        path = self.locate(root, path)
        if mode is None:
            _, old = self._follow(path)
            mode = old.mode if old and old.kind == "file" else 0o755 if executable else 0o644
        self.put(root, path, Entry("file", digest, mode))

    def put(self, root: Path, path: Path, entry: Entry | None) -> None:
        path = self.locate(root, path)
        if self.entry(path) == FOLDER:
            raise FleetError(f"{path} is a folder. Name a file in it, or end a copy's target with `/`.")
        if entry:
            self._make_folder(root, path.parent)
            old = self.original(path)
            nearest = next(folder for folder in path.parents if folder.is_dir())
            uid, gid = (old.uid, old.gid) if old and old != FOLDER else owner_of(nearest)
            entry = entry._replace(uid=uid, gid=gid)
        self.staged[path] = Managed(root, self.original(path), entry)

    def desired(self) -> dict[Path, Entry | None]:
        return {path: self.entry(path) for path in (*self.managed, *self.staged)}

    def changes(self) -> dict[Path, File | None]:
        """The files in which the view differs from the disk."""
        return {
            path: self._file(path, entry) if entry and entry != FOLDER else None
            for path, entry in self.desired().items()
            if entry != self.on_disk(path) and {entry, self.on_disk(path)} != {None, FOLDER}
        }

    def _make_folder(self, root: Path, folder: Path) -> None:
        entry = self.entry(folder)
        if entry is None:
            self._make_folder(root, folder.parent)
            self.staged[folder] = Managed(root, self.original(folder), FOLDER)
        elif entry != FOLDER:
            raise FleetError(f"{folder} is a file, and a target needs it to be a folder.")

    def _file(self, path: Path, entry: Entry) -> File:
        if entry.kind == "link":
            return File(os.fsencode(entry.value), 0o777, link=True)
        return File(path if entry == self.on_disk(path) else self.store.path(entry.value, path), entry.mode)

    def _follow(self, path: Path) -> tuple[Path, Entry | None]:
        owners: set[int] = set()
        for _ in range(MAX_LINKS):
            path = Path(os.path.realpath(path.parent), path.name)
            entry = self.entry(path)
            if entry is None or entry.kind != "link":
                # Root must not read for an install's owner what they could not read themselves.
                if entry and entry != FOLDER and not entry.mode & 0o004 and owners - {0, -1, entry.uid}:
                    raise FleetError(f"another user's symbolic link leads to the private file {path}. Remove the link.")
                return path, entry
            owners.add(entry.uid)
            path = path.parent / entry.value
        raise FleetError(f"{path} is a loop of symbolic links. Remove it.")
