"""From the desired engine to steps whose files are all at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version

from ...host.base.artifacts import FileFields, Item
from ...host.base.errors import InputError
from ...host.base.files import sha256_json
from ...host.engine.interpreter import Platform
from ...host.engine.steps import BuildStep, EngineStep, PackagesStep
from ..base.hashing import without_keys
from . import artifacts, cache, sources
from .wheels import Resolver, requirements_of


@dataclass
class Kit:
    """All that a host needs to build an engine."""

    steps: list[BuildStep] = field(default_factory=list)
    files: dict[Item, Callable[[], Path]] = field(default_factory=dict)
    """How to get each file on the controller."""

    def add(self, step: EngineStep, files: list[FileFields], locate: Callable[[FileFields], Path]) -> None:
        self.steps.append(step.copy())
        self.steps[-1]["files"] = files
        self.files.update({Item(file["sha256"], file["name"]): partial(locate, file) for file in files})


def recipe(steps: Sequence[EngineStep]) -> str | None:
    """A hash of what is to be built, whichever controller builds it and wherever it keeps the files."""
    return sha256_json(without_keys(steps, lambda _: ("src", "label"))) if steps else None


def needs_platform(steps: Sequence[EngineStep]) -> bool:
    return any(_needs_index(step) or step.get("without") for step in steps)


def target(stated: Platform | None, found: Platform) -> Platform:
    """The platform to choose wheels for: the inventory's if it gives one, since the cache was filled for that."""
    if stated is None:
        return found
    same = stated["python"] == found["python"] and stated["machine"] == found["machine"]
    if not same or Version(stated["glibc"]) > Version(found["glibc"]):
        raise InputError(f"engine_platform is {stated}, and this host has {found}. Correct it.")
    return stated


def prepare(steps: Sequence[EngineStep], platform: Platform | None) -> Kit:
    kit = Kit()
    chosen: dict[str, FileFields] = {}
    for step in steps:
        if step["kind"] == "packages":
            resolver = Resolver(step["label"], platform, step["indexes"])
            wheels = _wheels(step, resolver, chosen)
            if step["without"]:
                rest: PackagesStep = {**step, "deps": True, "names": [], "wheels": []}
                rest["requirements"] = _other_dependencies(step, wheels, resolver)
                if rest["requirements"]:
                    kit.add(rest, _wheels(rest, resolver, chosen), resolver.locate)
            kit.add(step, wheels, resolver.locate)
        elif "git" in step:
            kit.add(step, [sources.archive(step["git"]["src"], step["git"]["commit"], step["label"])], _cached)
        else:
            kit.add(step, [step["file"]], artifacts.fetch)
    return kit


def _other_dependencies(step: PackagesStep, wheels: Sequence[FileFields], resolver: Resolver) -> list[str]:
    """What the step's wheels require on the host, less those that it goes without."""
    extras = {canonicalize_name(r.name): r.extras for r in map(Requirement, step["requirements"])}
    named, wanted = set(), []
    for wheel in wheels:
        asked = {"", *extras.get(parse_wheel_filename(wheel["name"])[0], ())}
        for requirement in requirements_of(resolver.locate(wheel), wheel["name"]):
            name, marker = canonicalize_name(requirement.name), requirement.marker
            named.add(name)
            applies = not marker or any(marker.evaluate({**resolver.markers(), "extra": extra}) for extra in asked)
            if applies and name not in (*step["without"], *step["names"]):
                requirement.marker = None
                wanted.append(str(requirement))
    if unknown := sorted(set(step["without"]) - named):
        raise InputError(f"{step['label']}: `without` names {', '.join(unknown)}, which this entry does not require.")
    return wanted


def _wheels(step: PackagesStep, resolver: Resolver, chosen: dict[str, FileFields]) -> list[FileFields]:
    """The step's wheels. `chosen` has those that earlier entries pinned, which a dependency may not replace."""
    files = list(step["wheels"])
    if _needs_index(step):
        earlier = [wheel for name, wheel in chosen.items() if step["deps"] and name not in step["names"]]
        files += resolver.lock(step["requirements"], step["wheels"], earlier, step["deps"])
    exact = {canonicalize_name(r.name) for r in map(Requirement, step["requirements"]) if "==" in str(r.specifier)}
    for file in files:
        name = parse_wheel_filename(file["name"])[0]
        if name in exact or "src" in file or not step["deps"]:
            chosen[name] = file
        elif name in step["names"]:
            chosen.pop(name, None)
    return files


def _needs_index(step: EngineStep) -> bool:
    return step["kind"] == "packages" and bool(step["requirements"] or (step["deps"] and step["wheels"]))


def _cached(file: FileFields) -> Path:
    return cache.file_path(file["sha256"])
