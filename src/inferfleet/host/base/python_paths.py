"""Where an interpreter looks for code, worked out from files alone: it may be unsafe, or too slow, to ask it."""

from __future__ import annotations

import os
import re
from pathlib import Path

SITE_NAMES = ("site-packages", "dist-packages")
_VERSION = re.compile(r"python(3\.\d+t?)")
_FINDER_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
_MAPPED = re.compile(r"""['"]([\w.]+)['"]: (['"])(/.*?)\2""")
_QUOTED_PATH = re.compile(r"""['"](/[^'"\n]+)['"]""")


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def children(folder: Path) -> list[os.DirEntry[str]]:
    """What `folder` holds, by name. Python imports nothing from a folder that it cannot list."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def text_of(path: Path) -> str:
    """A small text file, or nothing if Python would pass it over too."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ""
    return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def venv_settings(python: Path) -> dict[str, str]:
    for folder in (python.parent, python.parent.parent):
        pairs = (line.partition("=") for line in text_of(folder / "pyvenv.cfg").splitlines())
        if settings := {key.strip().lower(): value.strip() for key, _, value in pairs}:
            return settings
    return {}


def libraries(prefix: Path, version: str = "3*") -> list[Path]:
    """The `lib/python3.x` folders of a prefix. Debian adds a plain `python3`."""
    wanted = re.compile(r"python3[\d.]*t?" if version == "3*" else rf"python(3|{re.escape(version)})")
    folders = (entry for lib in ("lib", "lib64") for entry in children(prefix / lib))
    return [Path(entry.path) for entry in folders if wanted.fullmatch(entry.name)]


def sites_in(prefix: Path, version: str = "3*") -> list[Path]:
    return [lib / name for lib in libraries(prefix, version) for name in SITE_NAMES if os.path.isdir(lib / name)]


def version_of(python: Path) -> str:
    match = _VERSION.fullmatch(real(python).name)
    return match[1] if match else "3*"


def base_prefix(python: Path) -> Path:
    """The prefix that holds the standard library."""
    binary, home = real(python), venv_settings(python).get("home")
    # `venv --copies` leaves no link to follow.
    copied = home and binary.parent == real(python.parent)
    return real(home).parent if home and copied else binary.parent.parent


def sites_of(python: Path, home: str | None = None) -> list[Path]:
    """An interpreter's site directories, in its order. `home` adds the user's own."""
    settings, base = venv_settings(python), base_prefix(python)
    prefixes = [python.parent.parent] if settings else []
    if not settings or settings.get("include-system-site-packages", "true").lower() == "true":
        prefixes += [*([Path(home, ".local")] if home else []), base / "local", base]
    return [site for prefix in prefixes for site in sites_in(prefix, version_of(python))]


def interpreter_of(site: Path) -> Path | None:
    """The interpreter to which a site directory belongs, if it has one."""
    if site.name not in SITE_NAMES or len(site.parents) < 3:
        return None
    prefix, name = site.parents[2], site.parent.name
    candidates = [prefix / "bin" / name, prefix / "bin/python3", prefix / "bin/python", prefix.parent / "bin" / name]
    for python in candidates:
        if os.access(python, os.X_OK) and real(site) in map(real, sites_of(python)):
            return python
    return None


def pth_entries(site: Path) -> list[Path]:
    """The folders that a site directory's `.pth` files add to `sys.path`."""
    files = (Path(entry.path) for entry in children(site) if entry.name.endswith(".pth"))
    lines = (line.rstrip() for file in files for line in text_of(file).splitlines())
    return [site / line for line in lines if line and not line.startswith(("#", "import ", "import\t"))]


def paths_in_hooks(site: Path) -> list[Path]:
    """The folders that start-up code spells out where it changes the path, as in `site.addsitedir("/opt/x")`."""
    names = (entry.name for entry in children(site))
    hooks = (site / name for name in names if name.endswith(".pth") or name in ("sitecustomize.py", "usercustomize.py"))
    texts = (text for text in map(text_of, hooks) if "sys.path" in text or "addsitedir" in text)
    return [Path(path) for text in texts for path in _QUOTED_PATH.findall(text)]


def finder_mappings(site: Path) -> dict[str, Path]:
    """The packages that setuptools' editable finders lead to, by name."""
    found: dict[str, Path] = {}
    for entry in children(site):
        is_finder = entry.name.startswith("__editable__") and entry.name.endswith("_finder.py")
        if is_finder and (match := _FINDER_MAPPING.search(text_of(Path(entry.path)))):
            found.update({name: Path(path) for name, _, path in _MAPPED.findall(match[0])})
    return found
