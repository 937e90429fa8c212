"""Whether a service would import the files that bundles put beside the installs, or something else of their name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Callable, Collection, Iterable, Iterator, Mapping, NamedTuple

from ..base import process, python_paths
from ..base.errors import Finding, FleetError
from ..base.python_paths import real
from ..sandbox import probes
from ..sandbox.scope import Service
from .resolution import TIMEOUT_SECONDS, Interpreter

_AT_START = ("sitecustomize", "usercustomize")
"""Python imports these by itself, before the working directory joins its path."""
_ENDINGS = (".py", ".pyc", ".so")
_WATCH_START = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import os, site
add = site.addsitedir
def addsitedir(sitedir, *more, **options):
    os.write(1, b"\\0%s\\0" % os.fsencode(sitedir))
    return add(sitedir, *more, **options)
site.addsitedir = addsitedir
site.main()
"""


class Addition(NamedTuple):
    """A top-level module or package."""

    name: str
    path: Path


def in_folders(files: Iterable[str], folders: Iterable[Path]) -> list[Addition]:
    """What `files` would add to an interpreter that has `folders` on its path."""
    found, sources = set(), [file for file in files if file.endswith(_ENDINGS)]
    for folder in folders:
        prefix = os.path.join(folder, "")
        tops = {file[len(prefix) :].partition("/")[:2] for file in sources if file.startswith(prefix)}
        for top, is_folder in tops:
            if (name := top if is_folder else top.partition(".")[0]).isidentifier():
                found.add(Addition(name, folder / top))
    return sorted(found)


def findings(
    service: Service,
    interpreter: Interpreter,
    additions: Iterable[Addition],
    managed: Collection[str],
    is_file: Callable[[str], bool],
) -> Iterator[Finding]:
    """`is_file` can answer for a staged view, so the order of the path decides, and not what the interpreter found."""
    order = {folder: index for index, folder in reversed(list(enumerate(map(real, interpreter.path))))}
    for name, path in additions:
        first = _comes_first(interpreter, Addition(name, path), order, is_file)
        if first and first not in managed and f"{first}/__init__.py" not in managed:
            fix = "use a .pth file that imports it" if name in _AT_START else "remove what comes first"
            cause = f"shadows {path}, because it comes first for {service.python}. Rename the bundle's file, "
            yield Finding("shadow", first, f"{cause}{'and' if name in _AT_START else 'or'} {fix}.")
        elif name == "usercustomize" and not interpreter.has_user_site:
            cause = f"is never imported, because {service.python} runs without a user site. Rename the bundle's file, "
            yield Finding("unresolved", str(path), f"{cause}and use a .pth file that imports it.")
        elif name in interpreter.shadows and name not in _AT_START and _is_whole(interpreter.shadows[name], is_file):
            cause = f"shadows {path}, because it is in the working directory. Move it away."
            yield Finding("shadow", str(interpreter.shadows[name]), cause)
        elif path.parent not in order and interpreter.origins[name] != path and not _is_plain_library(path):
            cause = f"is not on the path of {service.python}. Add {path.parent} to the service's PYTHONPATH."
            yield Finding("unresolved", str(path), cause)


def unread(service: Service, interpreter: Interpreter, files: Iterable[Path]) -> Iterator[Finding]:
    """Those of these .pth files that are in no site directory. Being on the path is not enough."""
    doubted = [file for file in files if file.parent not in map(real, interpreter.sites)]
    sites = _sites_read(service) if doubted else []
    for file in doubted:
        if file.parent not in map(real, sites):
            cause = f"is never read, because {service.python} looks for .pth files only in {', '.join(sites)}. "
            yield Finding("unresolved", str(file), f"{cause}Declare one of them under `folders`, and copy it there.")


def _sites_read(service: Service) -> list[str]:
    """A start-up hook may add site directories, of which the interpreter keeps no list."""
    outcome = process.run(
        [probes.python_of(service), "-S", "-c", _WATCH_START],
        timeout=TIMEOUT_SECONDS,
        env=probes.environment_of(service),
        user=probes.user_of(service),
    )
    if outcome.status != 0:
        raise FleetError(f"{service.python} could not name its site directories: it {outcome.problem}")
    return list(dict.fromkeys(outcome.stdout.split("\0")[1::2]))


def _comes_first(
    interpreter: Interpreter, addition: Addition, order: Mapping[Path, int], is_file: Callable[[str], bool]
) -> str | None:
    name, path = addition
    origin = interpreter.origins[name]
    if name in interpreter.built_in:
        return f"the interpreter's own {name}"
    if origin is None or origin == real(path) or not _is_whole(origin, is_file):
        return None
    entry = interpreter.entries[name]
    # A folder without an __init__.py yields to a module anywhere on the path, as does what is off the path.
    if not _is_whole(path, is_file) or path.parent not in order:
        return str(origin)
    if entry == path.parent:
        endings = ["", *interpreter.suffixes, ".py", ".pyc"]
        theirs, ours = (one.name[len(name) :] for one in (origin, path))
        return str(origin) if ours not in endings or theirs not in endings[endings.index(ours) :] else None
    # An import hook has no place on the path, so it shows only once it has won over the file itself.
    is_earlier = entry in order and order[entry] < order[path.parent]
    return str(origin) if is_earlier or _is_whole(path, os.path.isfile) else None


def _is_whole(path: Path, is_file: Callable[[str], bool]) -> bool:
    """A module or a regular package, unlike a bare folder or what a switch is about to remove."""
    if os.path.isfile(path.parent) or is_file(str(path)):
        return True
    names = {
        "__init__.py",
        *(entry.name for entry in python_paths.children(path) if entry.name.startswith("__init__.")),
    }
    return any(name.endswith(_ENDINGS) and is_file(f"{path}/{name}") for name in names)


def _is_plain_library(path: Path) -> bool:
    return path.name.startswith("lib") and path.suffixes == [".so"]
