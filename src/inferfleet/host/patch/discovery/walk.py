"""A bounded look through the file system for site directories. It runs nothing."""

from __future__ import annotations

import os
import pwd
from collections import deque
from pathlib import Path
from typing import Collection, Iterator

from ...base.python_paths import SITE_NAMES, children, real, sites_in
from ...sandbox.content import is_under
from ...sandbox.mounts import mount_table

SEARCH_DEPTH = 8
HOST_DEPTH = 4
"""Reaches the prefix `/data/team/project/.venv`, and any conda environment below such a prefix."""
_NOT_ON_HOST_WALK = (
    *("/boot", "/dev", "/etc", "/media", "/proc", "/run", "/snap", "/sys", "/tmp", "/usr/include"),
    *("/usr/share", "/usr/src", "/var/cache", "/var/lib/containerd", "/var/lib/containers", "/var/lib/docker"),
    *("/var/lib/inferfleet", "/var/lib/kubelet", "/var/log", "/var/tmp"),
)
_NEVER_ENTERED = frozenset({".git", ".cache", "__pycache__", "node_modules"})
# Below these a prefix holds nothing but the site directories that `sites_in` gives; `pkgs` is conda's cache.
_PREFIX_PARTS = frozenset({"bin", "sbin", "include", "lib", "lib64", "libexec", "man", "share", "conda-meta", "pkgs"})
_WEIGHTS = (".safetensors", ".gguf", ".bin", ".pt")
_FIRST_PERSON_UID = 1000


def sites_on_host(exclude: Collection[Path], top: Path = Path("/"), in_homes: bool = False) -> Iterator[Path]:
    """The site directories of system interpreters, vendor prefixes, venvs and conda environments."""
    people = (account for account in pwd.getpwall() if account.pw_uid >= _FIRST_PERSON_UID)
    homes = {Path(account.pw_dir) for account in people if account.pw_dir != "/"}
    # `/home` is often a link to a larger disk.
    homes |= {top / "root", top / "home", real(top / "home")}
    skipped = {
        *(top / name[1:] for name in _NOT_ON_HOST_WALK),
        *(() if in_homes else homes),
        *_remote_mounts(),
        *exclude,
    }
    pending = deque([(top, 0)])
    while pending:
        folder, depth = pending.popleft()
        entries = children(folder)
        names = {entry.name for entry in entries}
        sites = sites_in(folder) if names & {"lib", "lib64"} else []
        yield from sites
        if _is_leaf(names) and not sites:
            continue
        for entry in entries:
            path = Path(entry.path)
            if path in skipped or entry.name in _NEVER_ENTERED or (sites and entry.name in _PREFIX_PARTS):
                continue
            if entry.name == "envs" and "conda-meta" in names:
                pending.append((path, HOST_DEPTH - 1))
            elif depth < HOST_DEPTH and entry.is_dir(follow_symlinks=False):
                pending.append((path, depth + 1))


def folders_holding(packages: Collection[str], top: Path, exclude: Collection[Path]) -> Iterator[Path]:
    """Site directories below a folder that the user named, and any other folder there with one of `packages`.

    Links are followed, so one folder may come under several names.
    """
    remote = [mount for mount in _remote_mounts() if not is_under(real(top), mount)]
    pending: deque[tuple[Path, Path, tuple[Path, ...]]] = deque([(top, real(top), ())])
    while pending:
        folder, actual, above = pending.popleft()
        if any(is_under(actual, skipped) for skipped in (*exclude, *remote)):
            continue
        entries = children(folder)
        names = {entry.name for entry in entries}
        is_site = actual.name in SITE_NAMES
        if "__init__.py" in names and folder.name in packages:
            yield folder.parent
        elif is_site or any(name in packages or name.endswith((".pth", ".dist-info")) for name in names):
            yield folder
        if is_site or len(above) == SEARCH_DEPTH or (above and _is_leaf(names) and "lib" not in names):
            continue
        for entry in entries:
            is_build_output = entry.name == "build" and bool(names & {"setup.py", "pyproject.toml"})
            is_conda_cache = entry.name == "pkgs" and "conda-meta" in names
            if entry.name in _NEVER_ENTERED or is_build_output or is_conda_cache or actual / entry.name in remote:
                continue
            if entry.is_symlink():
                target = real(entry.path)
                # A link back up, such as the one to `/` or `.`, would walk the same tree again.
                if not any(is_under(visited, target) for visited in (*above, actual)):
                    pending.append((Path(entry.path), target, (*above, actual)))
            elif entry.is_dir():
                pending.append((Path(entry.path), actual / entry.name, (*above, actual)))


def _is_leaf(names: set[str]) -> bool:
    """A Python package, a model, a cache or a bundle: whatever looks like an install inside is none."""
    is_model = "config.json" in names and any(name.endswith(_WEIGHTS) for name in names)
    return is_model or bool(names & {"__init__.py", "CACHEDIR.TAG", "bundle.yml"})


def _remote_mounts() -> list[Path]:
    return [point for point, mount in mount_table().items() if not mount.is_local and point != Path(os.sep)]
