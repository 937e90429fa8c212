"""Engine folders. One is whole only once it has its seal, a list of all its files, which is written last."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import ContextManager, Iterator, TypedDict

from ..base import layout, records
from ..base.errors import Finding
from ..base.files import sha256_file
from ..base.process import output_of
from ..base.records import RecordKind
from ..patch.api import managed_paths

SEAL = ".inferfleet.json"


class Facts(TypedDict, total=False):
    packages: list[str]
    build: str


class Seal(Facts):
    files: dict[str, tuple[int, int, str]]
    """Each path's ctime, size and identity."""


SEALS = RecordKind("engine's seal", Seal, defaults={"packages": [], "build": ""}, disposable=True)


def locked() -> ContextManager[object]:
    return records.locked(layout.ENGINES / "build")


def choose(key: str) -> tuple[Path, bool]:
    """The folder for these inputs, and whether it is whole.

    A damaged engine may be serving, so its replacement gets the next number.
    """
    built = [int(path.parent.name.partition("-")[0]) for path in layout.ENGINES.glob(f"[0-9]*-{key}/{SEAL}")]
    if built and not findings(latest := layout.ENGINES / f"{max(built)}-{key}"):
        return latest, True
    return layout.ENGINES / f"{max(built, default=0) + 1}-{key}", False


def seal(root: Path, facts: Facts) -> None:
    """Make the tree root's and readable by all, whatever an installer left, and then list it."""
    files = {}
    for name, entry in _walk(str(root)):
        status = entry.stat(follow_symlinks=False)
        if (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()):
            os.lchown(entry.path, os.geteuid(), os.getegid())
        mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
        if not entry.is_symlink() and stat.S_IMODE(status.st_mode) != mode:
            os.chmod(entry.path, mode)
        if "__pycache__" not in name:
            status = os.lstat(entry.path)
            files[name] = (status.st_ctime_ns, status.st_size, _identity(entry.path, status))
    output_of(["sync", "--file-system", str(root)], timeout=1800)
    SEALS.replace(root / SEAL, {**facts, "files": files})


def facts(root: Path) -> Facts:
    sealed = SEALS.load(root / SEAL)
    return {"packages": sealed["packages"], "build": sealed["build"]} if sealed else {}


def findings(root: Path) -> list[Finding]:
    """The files that differ from the seal, apart from patched ones. Only a file with a new ctime is read."""
    sealed = SEALS.load(root / SEAL)
    if sealed is None:
        return [Finding("engine", str(root), "is missing or was never finished")]
    expected, causes = sealed["files"], {}
    for name, entry in _walk(str(root), skip="__pycache__"):
        known, status = expected.pop(name, None), entry.stat(follow_symlinks=False)
        if known is None:
            if not stat.S_ISDIR(status.st_mode):
                causes[name] = "was added after the engine was built"
        elif (status.st_ctime_ns, status.st_size) != (known[0], known[1]) and _identity(entry.path, status) != known[2]:
            causes[name] = "has changed since the engine was built"
    causes.update({name: "is missing" for name, known in expected.items() if not known[2].endswith("folder")})
    patched = managed_paths() if causes else set()
    real = root.resolve()
    found = [
        Finding("engine", str(root / name), cause) for name, cause in causes.items() if str(real / name) not in patched
    ]
    return sorted(found, key=str)


def _identity(path: str, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return f"link to {os.readlink(path)}"
    content = sha256_file(Path(path)) if stat.S_ISREG(status.st_mode) else "folder"
    return f"{status.st_uid} {status.st_mode:o} {content}"


def _walk(folder: str, skip: str = "", prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if entry.name not in (skip, SEAL)]
    for entry in entries:
        yield prefix + entry.name, entry
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, skip, f"{prefix}{entry.name}/")
