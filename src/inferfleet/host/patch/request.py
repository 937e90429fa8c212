"""What the controller asks of a host."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Sequence

from ..base import layout
from ..base.errors import InputError
from ..base.files import sha256_json
from ..base.python_paths import real
from ..base.records import Json
from ..sandbox.content import is_under
from ..sandbox.scope import Scope, Service

ENGINE = "vllm"


@dataclass(frozen=True)
class Request:
    bundles: list[Json]
    services: list[Json] = field(default_factory=list)
    search: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    whole_host: bool = True
    engine_root: str | None = None
    """This release's folder among the engines that inferfleet built. The others belong to other releases."""
    vendor: str | None = None
    models: list[str] = field(default_factory=list)
    wheels: list[Json] = field(default_factory=list)
    verdicts: dict[str, bool] = field(default_factory=dict)
    """The controller's answers, by "<version> <range>"."""

    @property
    def digest(self) -> str:
        return sha256_json({**vars(self), "verdicts": None})

    @property
    def steps(self) -> list[tuple[Json, Json]]:
        return [(bundle, step) for bundle in self.bundles for step in bundle["steps"]]

    def other_releases(self) -> list[Path]:
        own = [real(Path(service["python"]).parent) for service in self.services]
        own += [real(self.engine_root)] if self.engine_root else []
        folders = map(real, layout.ENGINES.glob("*"))
        return [folder for folder in folders if not any(is_under(path, folder) for path in own)]

    def scope(self, state_dir: Path) -> Scope:
        services = [Service(**service) for service in self.services]
        if self.whole_host and not self.bundles:
            # Nothing is to be patched, so there is no call for a search.
            return Scope(services, whole_host=False)
        exclude = [*self.exclude, *map(str, [state_dir, *self.other_releases()])]
        return Scope(services, self.search, exclude, self.whole_host)

    def awaits_model(self) -> bool:
        reads_model = any(step.get("sizes") == "model" for _, step in self.steps)
        return reads_model and not all(map(os.path.exists, self.models))

    def outline(self) -> Json:
        """The result of a dry run on a host that lacks what the steps work on."""
        planned = [step["label"] for _, step in self.steps]
        shown = {"diff": {"prepared": "".join(f"planned: {label}\n" for label in planned)}} if planned else {}
        return {"changed": bool(planned), "serving_changed": bool(planned), "planned": planned, "notes": [], **shown}

    def blobs(self) -> set[str]:
        holders = [*self.bundles, *(step for _, step in self.steps)]
        return {
            *(file["blob"] for holder in holders for file in holder.get("files", {}).values()),
            *(holder["blob"] for holder in holders if "blob" in holder),
            *(wheel["record"] for wheel in self.wheels),
        }

    def packages(self) -> set[str]:
        """Every package that has to be found."""
        return {ENGINE}.union(*(touched(bundle) | set(requirements(bundle)) for bundle in self.bundles))


def callers_scope(python: str | None, search: Sequence[str]) -> Json:
    """The part of a request that says where to look, for a command typed on the machine itself."""
    found = shutil.which(python) if python else None
    if python and not found:
        raise InputError(f"--python: {python} is not an executable file.")
    for folder in search:
        if not os.path.isdir(folder):
            raise InputError(f"--search: {folder} is not a folder.")
    services = [vars(Service(os.path.abspath(found), dict(os.environ), os.getcwd()))] if found else []
    return {"services": services, "search": list(map(os.path.abspath, search)), "whole_host": not services}


def package_of(target: str) -> str | None:
    """None for a target that is in no package: one in a declared folder, or a lone file in the site directory."""
    return None if target.startswith("/") or "/" not in target else target.partition("/")[0]


def targets_of(step: Json) -> list[str]:
    if "target" in step:
        return [step["target"]]
    if step["kind"] == "copy" and step["from_package"]:
        return [step["to"]]
    return list(step.get("files", ()))


def packages_of(step: Json) -> list[str]:
    if step["kind"] == "head_sizes":
        return [ENGINE]
    if step["kind"] == "redirect":
        return [step["module"].partition(".")[0]]
    return list(step.get("packages") or sorted({package_of(target) or ENGINE for target in targets_of(step)}))


def touched(bundle: Json) -> set[str]:
    return {package for step in bundle["steps"] for package in packages_of(step)}


def addable(bundle: Json) -> set[str]:
    """The packages that the bundle may add where they are not installed."""
    packages = set()
    for step in bundle["steps"]:
        if step["kind"] == "script":
            packages.update(step["packages"][1:])
        elif step["kind"] == "copy":
            packages.update(name.partition("/")[0] for name in step["files"] if name.partition("/")[2] == "__init__.py")
    return packages - {ENGINE}


def requirements(bundle: Json) -> dict[str, str]:
    """The range of each package that must be installed. The empty range takes any version."""
    ranges = {step["from_package"]: "" for step in bundle["steps"] if step.get("from_package")}
    if bundle["requires"]["build"]:
        ranges[ENGINE] = ""
    return {**ranges, **bundle["requires"]["packages"]}
