"""Finding every install of a package. Only the services' interpreters are run, and they import no package."""

from __future__ import annotations

import dataclasses
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Collection, Iterator, Sequence

from ...base import python_paths
from ...base.errors import FleetError
from ...base.python_paths import real
from ...sandbox.content import is_under
from ...sandbox.scope import Scope, Service
from .. import resolution
from . import walk
from .metadata import origin_of

_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|PROXY", re.IGNORECASE)


@dataclass(frozen=True)
class Install:
    package: str
    path: Path
    """The package's real folder, or file if it is a single module."""
    aliases: tuple[Path, ...] = ()
    """Other names under which it was found."""
    version: str | None = None
    metadata: Path | None = None
    record: Path | None = None
    """Its paths are relative to `metadata.parent`."""
    editable: bool = False
    python: str | None = None
    """An interpreter that has it on its path, if one does."""
    services: tuple[int, ...] = ()
    """Those that load it, as indices into `Scope.services`."""

    @property
    def site(self) -> Path:
        return self.path.parent


@dataclass(frozen=True)
class _Sighting:
    package: str
    path: Path
    site: Path
    """Where it was seen from. An editable install has its metadata there, and its files elsewhere."""


def find_installs(packages: Collection[str], scope: Scope) -> list[Install]:
    """One install per real directory: first those that services load, then the rest by path."""
    exclude = {real(path) for path in scope.exclude}
    views = [resolution.describe(service, packages) for service in scope.services]
    _require_unmounted(views, list(map(Path, scope.mounts)))
    on_path = [list(_seen_by(view, packages)) for view in views]
    sites = [site for top in scope.search for site in walk.folders_holding(packages, Path(top).absolute(), exclude)]
    sites += walk.sites_on_host(exclude, in_homes=scope.homes) if scope.whole_host else []

    working = {real(service.cwd) for service in scope.services}
    elsewhere = (seen for site in dict.fromkeys(sites) for seen in _seen_from(site, packages))
    grouped: dict[tuple[str, Path], list[_Sighting]] = {}
    for seen in (*(seen for some in on_path for seen in some), *elsewhere):
        path = real(seen.path)
        is_shadow = path.parent in working and not any(seen in some for some in on_path)
        if not is_shadow and not any(is_under(path, folder) for folder in exclude):
            grouped.setdefault((seen.package, path), []).append(seen)

    installs = []
    for (package, path), sightings in grouped.items():
        loaders = tuple(index for index, view in enumerate(views) if view.origins[package] == path)
        seers = loaders or [index for index, some in enumerate(on_path) if set(some) & set(sightings)]
        owners = [python_paths.interpreter_of(seen.site) for seen in sightings if not loaders]
        pythons = [*(str(owner) for owner in owners if owner), *(scope.services[index].python for index in seers)]
        linked_from = [seen.site for seen in sightings if seen.site != seen.path.parent]
        origin = origin_of(package, path, dict.fromkeys([*(seen.path.parent for seen in sightings), *linked_from]))
        installs.append(
            Install(
                package=package,
                path=path,
                aliases=tuple(sorted({seen.path for seen in sightings} - {path})),
                version=origin.version,
                metadata=origin.metadata,
                record=origin.record,
                editable=bool(linked_from) and path.parent.name not in python_paths.SITE_NAMES,
                python=pythons[0] if pythons else None,
                services=loaders,
            )
        )
    return sorted(installs, key=lambda install: (install.services or (len(views),), install.path))


def service_for(install: Install, scope: Scope) -> Service:
    """How to start an interpreter that loads `install`: a service's own way, or the nearest to it."""
    if install.services:
        return scope.services[install.services[0]]
    model = scope.services[0] if scope.services else Service("", {}, "/")
    python = install.python or model.python
    if not python:
        raise FleetError(f"no interpreter is known for {install.path}. Name one with --python.")
    # It may run as whoever owns the install.
    env = without_secrets(model.env)
    if python != model.python:
        env = {name: value for name, value in env.items() if not name.startswith("PYTHON")}
    env["PYTHONPATH"] = path_led_by(install, env)
    return dataclasses.replace(model, python=python, env=env, cwd="/", user=None)


def without_secrets(env: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not _SECRET.search(name)}


def path_led_by(install: Install, env: dict[str, str]) -> str:
    """The PYTHONPATH of `env`, with the install's site first."""
    site = next((path.parent for path in (install.path, *install.aliases) if path.name == install.package), None)
    return ":".join(filter(None, [str(site or install.site), env.get("PYTHONPATH")]))


def companion(install: Install, package: str, installs: Sequence[Install], scope: Scope) -> Install | None:
    """The install of `package` that is imported along with `install`."""
    candidates = [other for other in installs if other.package == package]
    if install.services:
        return next((other for other in candidates if install.services[0] in other.services), None)
    beside = next((other for other in candidates if other.site == install.site), None)
    if beside or not candidates:
        return beside
    origin = resolution.describe(service_for(install, scope), [package]).origins[package]
    return next((other for other in candidates if other.path == origin), None)


def _require_unmounted(views: Sequence[resolution.Interpreter], mounts: Sequence[Path]) -> None:
    for path in filter(None, (origin for view in views for origin in view.origins.values())):
        for point in mounts:
            if is_under(path, point) or is_under(point, path):
                raise FleetError(
                    f"the server loads {path}, and no layer can patch what is mounted at {point}. Move those files "
                    "from engine_container_options into a bundle, or use an image that declares no VOLUME there."
                )


def _seen_by(view: resolution.Interpreter, packages: Collection[str]) -> Iterator[_Sighting]:
    for entry in view.path:
        yield from _seen_from(entry, packages)
    # The interpreter also knows single modules, and import hooks that we cannot read.
    for package, origin in view.origins.items():
        if origin and (_is_package(origin) or os.path.isfile(origin)):
            is_stray_module = os.path.isfile(origin) and any(_is_package(entry / package) for entry in view.path)
            if not is_stray_module:
                yield _Sighting(package, origin, origin.parent)


def _seen_from(site: Path, packages: Collection[str]) -> Iterator[_Sighting]:
    paths = [(package, folder / package) for folder in (site, *python_paths.pth_entries(site)) for package in packages]
    paths += [(package, path) for package, path in python_paths.finder_mappings(site).items() if package in packages]
    return (_Sighting(package, path, site) for package, path in paths if _is_package(path))


def _is_package(path: Path) -> bool:
    """A bare folder, such as a checkout's top or what an uninstall left, is none."""
    return os.path.isfile(path / "__init__.py") or any(
        entry.name.startswith("__init__.") and entry.name.endswith((".so", ".pyc"))
        for entry in python_paths.children(path)
    )
