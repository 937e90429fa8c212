"""What a service's interpreter resolves, and what stands between it and the patched files."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Collection, Iterable, Iterator, Mapping

from ..base.errors import Finding, FleetError
from ..base.python_paths import real
from ..sandbox import probes, probing
from ..sandbox.probes import paths
from ..sandbox.scope import Service

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Interpreter:
    machine: int
    """ELF's `e_machine`."""
    abi: str
    """As in `cpython-310`."""
    suffixes: tuple[str, ...]
    """The endings under which it imports extension modules, in its order."""
    path: tuple[Path, ...]
    """`sys.path`, without the working directory."""
    sites: tuple[Path, ...]
    prefix: Path
    origins: dict[str, Path | None]
    """The real folder or file of each package asked for, were the working directory empty."""
    shadows: dict[str, Path]
    """What the working directory puts in their place."""
    entries: dict[str, Path] = field(default_factory=dict)
    """The real folder in which each was found. Its origin lies elsewhere if it is a link."""
    built_in: tuple[str, ...] = ()
    """Those that are part of the interpreter's program, and so come before any file."""
    has_user_site: bool = True
    """Without one, it does not import `usercustomize`."""


def describe(service: Service, packages: Iterable[str] = ()) -> Interpreter:
    """Ask the interpreter, under the service's user, environment and working directory."""
    try:
        outcome = probing.run(paths, service, None, TIMEOUT_SECONDS, packages=sorted(packages))
        facts = probes.answer_in(outcome)
        if facts is None:
            raise FleetError(f"{service.python} does not work as Python 3.8 or later: it {outcome.problem}")
    except FleetError as error:
        if os.path.exists(service.python):
            raise FleetError(f"{error}{probes.why_not_root(service)}") from error
        raise
    built_in = tuple(name for name, origin in facts["origins"].items() if origin in ("built-in", "frozen"))
    found = {name: origin for name, origin in facts["origins"].items() if origin and name not in built_in}
    origins = {name: real(found[name]) if name in found else None for name in facts["origins"]}
    from_cwd = {name: Path(at) for name, at in facts["origins_from_cwd"].items() if at and name not in built_in}
    return Interpreter(
        machine=facts["machine"],
        abi=facts["abi"],
        suffixes=tuple(facts["suffixes"]),
        path=tuple(map(Path, facts["path"])),
        sites=tuple(map(Path, facts["sites"])),
        prefix=Path(facts["prefix"]),
        origins=origins,
        shadows={name: origin for name, origin in from_cwd.items() if real(origin) != origins[name]},
        entries={name: real(os.path.dirname(origin)) for name, origin in found.items()},
        built_in=built_in,
        # The probe itself may have run without one.
        has_user_site=not (facts["is_isolated_venv"] or service.env.get("PYTHONNOUSERSITE")),
    )


def findings(
    service: Service,
    expected: Mapping[str, Path],
    files: Iterable[Path] = (),
    is_file: Callable[[str], bool] = os.path.isfile,
    interpreter: Interpreter | None = None,
) -> list[Finding]:
    """Each way in which the service would load something other than the `expected` packages and their `files`.

    `is_file` can answer for a staged view. An `interpreter` that was asked about `expected` is not asked again.
    """
    interpreter = interpreter or describe(service, expected)
    found = []
    for package, install in expected.items():
        origin = interpreter.origins[package]
        if package in interpreter.shadows:
            cause = f"shadows {install}, because it is in the working directory. Move it away."
            found.append(Finding("shadow", str(interpreter.shadows[package]), cause))
        if origin is None:
            cause = f"{service.python} does not find {package} there. Check its path and the folder's permissions."
            found.append(Finding("unresolved", str(install), cause + probes.why_not_root(service)))
        elif origin != real(install):
            cause = f"shadows {install}, because it comes first for {service.python}. Remove it, or have it patched."
            found.append(Finding("shadow", str(origin), cause))
    return [*found, *hidden(expected.values(), set(map(str, files)), interpreter, is_file)]


def hidden(
    packages: Iterable[Path], managed: Collection[str], interpreter: Interpreter, is_file: Callable[[str], bool]
) -> Iterator[Finding]:
    """What hides a managed file from within its own package."""
    for package in packages:
        inside = sorted(file for file in managed if f"{file}/".startswith(f"{package}/"))
        for hider, file in _hiders(inside, str(package), interpreter.suffixes, is_file):
            if hider not in managed:
                yield Finding("shadow", hider, f"is imported in place of {file}. Remove it.")


def is_standard_library(folder: Path) -> bool:
    return folder.name == "lib-dynload" or (folder / "os.py").exists()


def _hiders(
    files: Iterable[str], install: str, suffixes: tuple[str, ...], is_file: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """What the import system prefers to each file: a package, then an extension, then source, then a bare folder.

    Paths are text here, since pathlib would take most of a survey's time.
    """
    endings = (*suffixes, ".py", ".pyc")

    @functools.lru_cache(maxsize=None)
    def present(stem: str, among: tuple[str, ...] = endings) -> list[str]:
        return [stem + ending for ending in among if is_file(stem + ending)]

    for file in files:
        folder, _, base = file.rpartition("/")
        name, dot, ending = base.partition(".")
        if dot + ending not in endings or not is_file(file):
            continue
        module = f"{folder}/{name}"
        hiders = (present(f"{module}/__init__") + present(module, endings[: endings.index(dot + ending)]))[:1]
        while folder.startswith(f"{install}/"):
            hiders += [] if present(f"{folder}/__init__") else present(folder)[:1]
            folder = os.path.dirname(folder)
        yield from ((hider, file) for hider in hiders)
