"""Copies of files that are about to be changed where they lie, and putting them back, also after a kill."""

from __future__ import annotations

import os
import shutil
import stat
from pathlib import Path
from typing import IO, Iterable, Iterator, NamedTuple, Sequence, TypedDict

from ..base.errors import FleetError
from ..base.files import make_directory
from ..base.records import RecordKind
from . import watch
from .content import copy_exactly

_RECORD, _COPIES = "kept.json", "copies"
_NO_COPY = -1


class _Found(NamedTuple):
    mode: int
    uid: int
    gid: int
    inode: int = 0
    size: int = 0
    modified: int = 0
    changed: int = 0


class Kept(TypedDict):
    trees: list[str]
    """All in these is copied."""
    sites: list[str]
    """Of these only the sources are, since a site directory may hold many gigabytes."""
    skipped: list[str]
    found: dict[str, tuple[Sequence[int], int]]
    """Each path's `_Found`, and where its content begins among the copies."""


KEPT_RECORD = RecordKind("list of the files kept for a trial", Kept)


def is_pending(folder: Path) -> bool:
    return (folder / _RECORD).exists()


def keep(folder: Path, trees: Iterable[Path], sites: Iterable[Path], skipped: Iterable[Path]) -> None:
    """Save in `folder` what `put_back` needs. A tree need not exist, and the sites are read without `skipped`."""
    tops = {next(up for up in (tree, *tree.parents) if os.path.lexists(up.parent)) for tree in trees}
    # The way to an inner one may come to lead through a link.
    outer_trees, outer_sites = ({path for path in paths if tops.isdisjoint(path.parents)} for paths in (tops, sites))
    kept: Kept = {"trees": _names(outer_trees), "sites": _names(outer_sites), "skipped": _names(skipped), "found": {}}
    make_directory(folder, 0o700)
    try:
        with (folder / _COPIES).open("wb") as copies:
            for name, found, in_tree in _survey(folder, kept):
                start = copies.tell()
                if stat.S_ISLNK(found.mode):
                    copies.write(os.readlink(os.fsencode(name)))
                elif stat.S_ISREG(found.mode) and (in_tree or (_is_source(name) and os.access(name, os.R_OK))):
                    with open(name, "rb") as source:
                        copy_exactly(source, copies, found.size)
                elif not stat.S_ISDIR(found.mode):
                    start = _NO_COPY
                kept["found"][name] = (found, start)
            copies.flush()
            os.fsync(copies.fileno())
        KEPT_RECORD.replace(folder / _RECORD, kept)
    except OSError as error:
        shutil.rmtree(folder)
        raise FleetError(f"nothing was changed, because the files cannot be copied to {folder}: {error}") from error


def put_back(folder: Path, *, late: bool = False) -> list[Path]:
    """Undo all since `keep`. Returns the changed files that had no copy. If it is `late`, others may have been here."""
    kept = KEPT_RECORD.load(folder / _RECORD)
    assert kept, "nothing is pending"
    now = {name: found for name, found, _ in _survey(folder, kept)}
    before = {name: (_Found(*fields), start) for name, (fields, start) in kept["found"].items()}
    names = sorted(name for name in {*now, *before} if name not in before or _differs(*before[name], now.get(name)))
    if late and (installed := next((name for name in names if name.endswith(".dist-info/RECORD")), None)):
        raise FleetError(
            f"a run was killed while it had files changed in place, and {installed} has changed too, so they cannot "
            f"be put back. Start again from the image, or reinstall the packages and remove {folder.parent}."
        )
    lost = {name for name in names if name in before and before[name][1] == _NO_COPY}
    try:
        for name in reversed(names):
            if name in now and name not in lost and not (name in before and _is_reusable(before[name][0], now[name])):
                (os.rmdir if stat.S_ISDIR(now[name].mode) else os.unlink)(name)
        with (folder / _COPIES).open("rb") as copies:
            for name in (name for name in names if name in before and name not in lost):
                copies.seek(before[name][1])
                _restore(name, before[name][0], copies)
        (folder / _RECORD).unlink()
    except OSError as error:
        raise FleetError(f"cannot put the files back: {error}. Mend that and run again, which finishes it.") from error
    shutil.rmtree(folder)
    # One that is a hard link to a file with a copy has come back with it.
    mended = {
        name
        for name, status in watch.everything_in(lost)
        if name in lost and not _differs(*before[name], _found(status))
    }
    return [Path(name) for name in sorted(lost - mended) if not name.endswith(".pyc")]


def _names(paths: Iterable[Path]) -> list[str]:
    return sorted(set(map(str, paths)))


def _is_source(name: str) -> bool:
    return name.endswith((".py", ".pth")) or ".dist-info/" in name


def _survey(folder: Path, kept: Kept) -> Iterator[tuple[str, _Found, bool]]:
    """Each path once, and whether it is in a tree."""
    trees = kept["trees"]
    seen = set()
    for tops, skipped in ((trees, {str(folder.parent)}), (kept["sites"], {*kept["skipped"], *trees})):
        for name, status in watch.everything_in(tops, skipped):
            if name not in seen:
                seen.add(name)
                yield name, _found(status), tops is trees


def _found(status: os.stat_result) -> _Found:
    content = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _Found(status.st_mode, status.st_uid, status.st_gid, *(() if stat.S_ISDIR(status.st_mode) else content))


def _differs(old: _Found, start: int, new: _Found | None) -> bool:
    # The time of change also moves when another hard link goes, which is no loss.
    return new is None or (old[:-1] != new[:-1] if start == _NO_COPY else old != new)


def _is_reusable(old: _Found, new: _Found) -> bool:
    """Writing to the same file also mends its other hard links, of which conda and uv make many."""
    if stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        return False
    return stat.S_ISDIR(old.mode) or (
        stat.S_ISREG(old.mode) and old.inode == new.inode and os.geteuid() in (0, new.uid)
    )


def _restore(name: str, old: _Found, copies: IO[bytes]) -> None:
    if stat.S_ISLNK(old.mode):
        os.symlink(copies.read(old.size), os.fsencode(name))
    elif stat.S_ISDIR(old.mode):
        os.makedirs(name, exist_ok=True)
    else:
        if os.path.exists(name):
            os.chmod(name, old.mode | stat.S_IWUSR)
        with open(os.open(name, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as target:
            copy_exactly(copies, target, old.size)
            target.truncate()
    if os.geteuid() == 0:
        os.lchown(name, old.uid, old.gid)
    if not stat.S_ISLNK(old.mode):
        os.chmod(name, stat.S_IMODE(old.mode))
    if not stat.S_ISDIR(old.mode):
        # Bytecode is valid for a source of this time only.
        os.utime(name, ns=(old.modified, old.modified), follow_symlinks=False)
