"""Root runs and imports nothing that another user could replace. This decides who does so instead."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from . import python_paths
from .errors import FleetError

UNPRIVILEGED = "nobody"
MAX_LINKS = 40
_SHARED_WRITE = stat.S_IWGRP | stat.S_IWOTH
_CODE_SUFFIXES = (".py", ".pyc", ".pth", ".so", ".zip", ".egg")
has_other_users = True
"""False in a short-lived container of ours, where nobody is there to replace a file."""


@dataclass(frozen=True)
class Exposure:
    """A path at which someone other than root can put their own code."""

    path: Path
    owner: int
    """0 if it is root's, but open to a group or to everyone."""

    def __str__(self) -> str:
        return f"{self.path} " + (f"belongs to user {self.owner}" if self.owner else "is writable by other users")


def exposure(path: Path) -> Exposure | None:
    """Why root must not run `path`, or None if it may. Looks at every component, through symlinks."""
    return next(_on_the_way(path), None)


def runner(paths: Iterable[Path], fallback: str = UNPRIVILEGED) -> str | None:
    """The user who runs these files, as `process.run` takes it: None if the caller may."""
    return _choose((found for path in paths for found in _on_the_way(path)), fallback)


def python_runner(
    python: str, env: Mapping[str, str], cwd: str = "/", also: Iterable[Path] = (), fallback: str = UNPRIVILEGED
) -> str | None:
    """Like `runner`, for an interpreter and all that it could import in `env`, plus the trees in `also`."""
    return _choose(python_exposures(python, env, cwd, also), fallback)


def python_exposures(python: str, env: Mapping[str, str], cwd: str, also: Iterable[Path] = ()) -> Iterator[Exposure]:
    def listed(name: str) -> list[Path]:
        return [Path(cwd, entry) for entry in env[name].split(":")] if env.get(name) else []

    binary = Path(cwd, python)
    yield from _on_the_way(binary)
    for folder in (binary.parent, binary.parent.parent):
        yield from _on_the_way(folder / "pyvenv.cfg")
    preloaded = [Path(cwd, name) for name in env.get("LD_PRELOAD", "").replace(":", " ").split() if "/" in name]
    base = python_paths.base_prefix(binary)
    for path in (*preloaded, *listed("LD_LIBRARY_PATH"), base / "lib"):
        yield from _within(path, set(), descend=False)

    version = python_paths.version_of(binary)
    home = None if env.get("PYTHONNOUSERSITE") else env.get("HOME", os.path.expanduser("~root"))
    sites = python_paths.sites_of(binary, home)
    trees = [*also, *listed("PYTHONPATH"), *listed("PYTHONPYCACHEPREFIX"), *python_paths.libraries(base, version)]
    for prefix in (*listed("PYTHONHOME"), *listed("PYTHONUSERBASE")):
        yield from _on_the_way(prefix)
        trees += python_paths.libraries(prefix, version)
        sites += python_paths.sites_in(prefix, version)
    if python_paths.venv_settings(binary):
        yield from _on_the_way(binary.parent.parent / "lib")
    elif home:
        # Whoever can write there could add a user site between this look and the run.
        yield from _on_the_way(Path(cwd, home, ".local/lib"))
    sites += [path for folder in (*sites, *trees) for path in python_paths.paths_in_hooks(folder)]
    for site in sites:
        trees += [site, *python_paths.pth_entries(site), *python_paths.finder_mappings(site).values()]
    seen: set[Path] = set()
    for tree in trees:
        yield from _within(tree, seen)


def _choose(exposures: Iterator[Exposure], fallback: str) -> str | None:
    if os.geteuid() != 0 or not has_other_users:
        return None
    owners = {found.owner for found in exposures}
    if not owners:
        return None
    owners.discard(0)
    # With several owners, running as one would hand that account to the others.
    return str(owners.pop()) if len(owners) == 1 else fallback


def _on_the_way(path: Path) -> Iterator[Exposure]:
    here, pending, links = Path("/"), list(reversed(path.absolute().parts[1:])), 0
    while pending:
        name = pending.pop()
        if name == "..":
            here = here.parent
            continue
        try:
            status = os.lstat(here / name)
        except (FileNotFoundError, NotADirectoryError):
            break
        if status.st_uid != 0 or (_is_shared(status) and not _is_sticky_folder(status)):
            yield Exposure(here / name, status.st_uid)
        if stat.S_ISLNK(status.st_mode):
            links += 1
            if links > MAX_LINKS:
                raise FleetError(f"{path} is a loop of symbolic links. Mend or remove it.")
            target = Path(os.readlink(here / name))
            pending += reversed(target.parts[1:] if target.is_absolute() else target.parts)
            here = Path("/") if target.is_absolute() else here
        else:
            here = here / name
    # A sticky folder guards the entries that it has, but anyone can add the one that we look for.
    status = os.lstat(here)
    if _is_sticky_folder(status) and _is_shared(status):
        yield Exposure(here, status.st_uid)


def _within(path: Path, seen: set[Path], descend: bool = True) -> Iterator[Exposure]:
    """The way to `path`, then the code below it. A tree that is exposed already is not entered."""
    on_the_way = list(_on_the_way(path))
    yield from on_the_way
    top = python_paths.real(path)
    pending = [] if on_the_way or top in seen else [top]
    seen.add(top)
    while pending:
        for entry in python_paths.children(pending.pop()):
            # Nothing is imported through a name such as `site-packages`.
            is_package = descend and entry.name.isidentifier() and os.path.isdir(entry)
            if not (is_package or entry.name.endswith(_CODE_SUFFIXES) or ".so." in entry.name):
                continue
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISLNK(status.st_mode):
                yield from _within(Path(entry.path), seen, descend)
            elif status.st_uid != 0 or _is_shared(status):
                yield Exposure(Path(entry.path), status.st_uid)
            elif is_package:
                pending.append(Path(entry.path))


def _is_shared(status: os.stat_result) -> bool:
    # An ACL that lets a named user write shows in the group bits.
    return not stat.S_ISLNK(status.st_mode) and bool(status.st_mode & _SHARED_WRITE)


def _is_sticky_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and bool(status.st_mode & stat.S_ISVTX)
