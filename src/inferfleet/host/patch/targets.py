"""The installs on a host, which of them the bundles suit, and where each target therefore lies."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

from ..base.errors import FleetError
from ..base.records import from_stored
from ..sandbox.content import is_under
from ..sandbox.scope import Scope, Service
from . import discovery, resolution
from .discovery import Install
from .identity import version_of
from .request import ENGINE, Request, Where, addable, brought, package_of, requirements, touched
from .shapes import Bundle
from .state import State
from .store import Store

MACHINES = {62: "x86-64", 183: "aarch64", 21: "ppc64", 243: "riscv", 258: "loongarch"}


class Place(NamedTuple):
    """A tree that steps write to."""

    root: Path
    install: Install
    """The install itself; for an added package or a declared folder, the vllm that it goes with."""

    @property
    def is_install(self) -> bool:
        return self.root == self.install.path


class NoInstall(FleetError):
    def __init__(self, message: str, bundle: Bundle, package: str) -> None:
        super().__init__(message)
        self.bundle, self.package = bundle, package


def find(request: Request, scope: Scope, state: State, store: Store) -> list[Install]:
    """The installs that the request concerns, without the packages that we added ourselves."""
    found = []
    # A package that the bundles no longer touch has originals to get back.
    packages = request.packages().union(known.package for known in state.installs.values() if known.patched)
    for install in discovery.find_installs(packages, scope):
        first = state.files.get(install.path / "__init__.py") or state.files.get(install.path)
        if install.metadata or not first or first.original:
            python = install.python or (None if scope.services else sys.executable)
            found.append(dataclasses.replace(install, python=python, version=version_of(install, state, store)))
    return found


def with_stand_in(where: Where) -> Where:
    """A command line's scope, in which an interpreter without a vllm loads the first one that the search finds."""
    for folder in where["search"] if where["services"] else ():
        service = from_stored(Service, where["services"][0])
        # Whatever it finds, a shadow too, must be judged as it is.
        if resolution.describe(service, [ENGINE]).origins[ENGINE]:
            break
        if installs := discovery.find_installs([ENGINE], Scope([service], [folder], whole_host=False)):
            env = {**service.env, "PYTHONPATH": discovery.path_led_by(installs[0], service.env)}
            return {**where, "services": [{**where["services"][0], "env": env}]}
    return where


class Targets:
    def __init__(self, request: Request, scope: Scope, installs: list[Install]) -> None:
        self.request = request
        self.scope = scope
        self.installs = installs
        self.skipped: dict[Path, str] = {}
        self._addable = {package for bundle in request.bundles for package in addable(bundle)}
        self._companions: dict[tuple[Path, str], Install | None] = {}
        self._interpreters: dict[str, resolution.Interpreter] = {}

    def unanswered(self) -> list[tuple[str, str]]:
        """The versions and ranges that the controller has yet to compare."""
        return [
            (install.version, spec)
            for bundle in self.request.bundles
            for package, spec in requirements(bundle).items()
            for install in self.of(package)
            if spec and install.version and f"{install.version} {spec}" not in self.request.verdicts
        ]

    def select(self) -> None:
        """Leave alone each install that a bundle does not suit. Fail if a service would go unpatched."""
        for bundle in self.request.bundles:
            vendor = bundle["requires"]["vendor"]
            if vendor and vendor != self.request.vendor:
                raise FleetError(
                    f"{bundle['name']} requires the vendor {vendor}, and this host's is {self.request.vendor}."
                )
            packages = touched(bundle) | ({ENGINE} if touched(bundle) & self._addable else set())
            self._demand(bundle, packages - self._addable)
            self._spare_standard_library(bundle)
            for install in self.installs:
                if install.package in packages and (reason := next(self._objections(bundle, install), None)):
                    if install.services:
                        raise FleetError(f"{install.path} is the install that the service loads, and {reason}.")
                    self.skipped.setdefault(install.path, reason)
            for package in packages - self._addable:
                if not self.places(package):
                    reasons = "; ".join(f"{one.path}: {self.skipped[one.path]}" for one in self.of(package))
                    raise FleetError(f"no install of {package} can take {bundle['name']}. {reasons}.")

    def of(self, package: str) -> list[Install]:
        return [install for install in self.installs if install.package == package]

    def companion(self, install: Install, package: str) -> Install | None:
        if install.package == package:
            return install
        key = (install.path, package)
        if key not in self._companions:
            self._companions[key] = discovery.companion(install, package, self.installs, self.scope)
        return self._companions[key]

    def service_for(self, install: Install) -> Service:
        return discovery.service_for(install, self.scope)

    def interpreter_of(self, install: Install) -> Service:
        """For questions that import nothing of the install, and so need not be asked as its owner."""
        service = self.service_for(install)
        env = {name: value for name, value in service.env.items() if name in ("LD_LIBRARY_PATH", "PYTHONHOME")}
        return dataclasses.replace(service, env=env, cwd="/")

    def places(self, package: str) -> list[Place]:
        places = [Place(install.path, install) for install in self.of(package) if install.path not in self.skipped]
        if package in self._addable:
            engines = [place.install for place in self.places(ENGINE)]
            places += [
                Place(engine.site / package, engine) for engine in engines if not self.companion(engine, package)
            ]
        return places

    def destinations(self, bundle: Bundle, target: str) -> list[tuple[Place, Path]]:
        """Each path that `target` stands for."""
        if package := package_of(target):
            return [(place, place.root / target.partition("/")[2]) for place in self.places(package)]
        engines = [place.install for place in self.places(ENGINE)]
        if not target.startswith("/"):
            return [(Place(engine.site / target, engine), engine.site / target) for engine in engines]
        declared = next(Path(folder) for folder in bundle["folders"] if is_under(Path(target), Path(folder)))
        return [(Place(declared.resolve(), engines[0]), declared.resolve() / Path(target).relative_to(declared))]

    def _demand(self, bundle: Bundle, packages: set[str]) -> None:
        fix = "Check the spelling and the excluded paths. A new package needs its own __init__.py in the bundle."
        for package in sorted(packages):
            for index, service in enumerate(self.scope.services):
                if not any(index in install.services for install in self.of(package)):
                    python = resolution.describe(service, [package])
                    shadow = python.shadows.get(package) or python.origins[package]
                    cause = f"It finds {shadow}, a shadow or an excluded install. Move that away." if shadow else fix
                    problem = f"{service.python} loads no install of it that may be patched. {cause}"
                    raise NoInstall(f"{bundle['name']} changes {package}, but {problem}", bundle, package)
            if not self.of(package):
                problem = f"no install of it was found. {fix}"
                raise NoInstall(f"{bundle['name']} changes {package}, but {problem}", bundle, package)

    def _spare_standard_library(self, bundle: Bundle) -> None:
        for install in self.installs:
            if install.package in brought(bundle) and resolution.is_standard_library(install.site):
                raise FleetError(
                    f"{bundle['name']} adds the package {install.package}, but {install.path} of the standard library "
                    "would shadow it. Rename the bundle's package."
                )

    def _objections(self, bundle: Bundle, install: Install) -> Iterator[str]:
        name, build = bundle["name"], bundle["requires"]["build"]
        for package, spec in requirements(bundle).items():
            other = self.companion(install, package)
            version = other.version if other else None
            if other is None:
                yield f"{name} requires {package}{spec}, which is not installed with it"
            elif spec and not (version and self.request.verdicts[f"{version} {spec}"]):
                yield f"{name} requires {package}{spec}, but the version is {version or 'unknown'}"
            elif build and package == ENGINE and build.lower() not in (version or "").partition("+")[2].lower():
                yield f"{name} requires a {build} build of {package}, but the version is {version or 'unknown'}"
        libraries = [item for step in bundle["steps"] if step["kind"] == "library" for item in step["files"].items()]
        if libraries:
            service = self.interpreter_of(install)
            python = self._interpreters.get(service.python) or resolution.describe(service)
            self._interpreters[service.python] = python
            for target, library in libraries:
                if library["machine"] != python.machine:
                    built, actual = (MACHINES.get(code, code) for code in (library["machine"], python.machine))
                    yield f"{target} in {name} is built for the architecture {built}, not {actual}"
                elif library["abi"] not in (None, python.abi):
                    yield f"{target} in {name} is built for the Python ABI {library['abi']}, not {python.abi}"
