"""What the runtimes share whose engine runs directly on the host, and is patched in place."""

from __future__ import annotations

import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, ContextManager, Iterable, Mapping, NamedTuple, Sequence, cast

from ..base import accounts, distributions, layout, procfs, trust
from ..base.artifacts import remove_others, store
from ..base.errors import Finding, FleetError
from ..base.files import sha256_json
from ..base.process import SYSTEM_PATH, Outcome
from ..patch import api as patch
from ..patch.discovery.metadata import origin_of
from ..patch.request import PatchRequest
from ..patch.session import PatchResult
from ..sandbox import probing
from ..sandbox.content import Changes
from ..sandbox.scope import Service
from . import baseline, folders
from .build import Build, site_of
from .interpreter import Interpreter, probe
from .runtime import BuildNeeds, Engine, EngineRecord, EngineResult, Launch, Request, StagedPatches
from .steps import BuildStep

MAX_NAMED_FILES = 50


class Layout(NamedTuple):
    """Where an engine's interpreter and packages are."""

    python: str
    prefix: str
    pythonpath: list[str]
    underlay: list[str] | None = None
    """The sys.path that the built packages go ahead of."""


class HostRuntime(ABC):
    """`Runtime` describes the methods that a subclass does not fill in."""

    fix_for_no_vllm: str

    @abstractmethod
    def layout(self, request: Request, base: Interpreter, root: Path, site: str) -> Layout:
        """Once engine_packages are built in `root`, whose site directory is `site`."""

    @abstractmethod
    def needs(self, request: Request) -> BuildNeeds | None:
        """What the controller must know to fetch a build's files."""

    def foresee(self, request: Request) -> EngineResult:
        needs = self.needs(request)
        return {"needs": needs} if needs else {}

    def is_awaited(self, request: Request, base: Interpreter) -> bool:
        """Whether a dry run has left out the step that brings vLLM."""
        return False

    def key_inputs(self, base: Interpreter) -> list[object]:
        """What else a build depends on, beside its recipe and its interpreter."""
        return []

    def base(self, request: Request) -> Interpreter:
        if not os.path.exists(request.python):
            raise FleetError(f"{request.variable}: there is no {request.python} on this host.")
        return probe(request.python, _environment(request, ()), _prober(request))

    def key(self, request: Request, base: Interpreter) -> str:
        inputs = [request.recipe, request.adopt, os.path.realpath(request.python), base.platform["python"]]
        return sha256_json([*inputs, *self.key_inputs(base)])[:16]

    def build_needs(self, request: Request, base: Interpreter) -> BuildNeeds:
        if not base.has_ensurepip and not os.path.exists("/etc/debian_version"):
            raise FleetError(f"{request.variable}: {request.python} has no ensurepip, so it cannot make a venv.")
        packages = [] if base.has_ensurepip else [f"python{base.platform['python']}-venv"]
        return {"platform": base.platform, "system_packages": packages}

    def stage(self, request: Request, steps: Sequence[BuildStep] | None, *, check: bool) -> EngineResult:
        if request.may_be_absent and not os.path.exists(request.python):
            return _planned(request.python, None, f"use {request.python}, once it is installed")
        base = self.base(request)
        if self.is_awaited(request, base):
            return _planned(request.python, None, f"adopt the vLLM of {request.python}, once it is installed")
        if request.recipe is None:
            return {"release": self._engine(request, base, None, check)}
        key = self.key(request, base)
        root, whole = folders.choose(key)
        if whole:
            return {"release": self._engine(request, base, root, check)}
        if check:
            return _planned(self._layout(request, base, root).python, root, f"build {root}")
        if steps is None:
            return {"needs": self.build_needs(request, base)}
        with folders.locked():
            root, whole = folders.choose(key)
            if not whole:
                _build(request, base, root, self._layout(request, base, root), steps)
        return {
            "changed": True,
            "release": self._engine(request, base, root, check),
            "diff": {"prepared": f"build {root}"},
        }

    def call(self, record: EngineRecord, function: Callable[..., Any], /, *arguments: object) -> Any:
        return function(*arguments)

    def stage_patches(
        self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, check: bool, diff: bool
    ) -> StagedPatches:
        # Only staging and the switch need this code, which is slow to import.
        from ..patch import operations

        staged = operations.stage(layout.PATCH_STATE, request, upload, check=check, diff=diff)
        return cast(StagedPatches, operations.unshadowed(staged))

    def view(
        self, record: EngineRecord, request: PatchRequest, upload: Path | None
    ) -> ContextManager[patch.StagedView]:
        return patch.staged_view(layout.PATCH_STATE, request, upload)

    def probe(
        self,
        record: EngineRecord,
        probe: ModuleType,
        service: Service,
        changes: Changes,
        timeout: float,
        /,
        **ask: object,
    ) -> Outcome:
        return probing.run(probe, service, changes, timeout, **ask)

    def runner(self, record: EngineRecord) -> None:
        return None

    def apply(self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, diff: bool) -> PatchResult:
        from ..patch import operations

        return operations.unshadowed(operations.switch(layout.PATCH_STATE, request, upload, diff=diff))

    def launch(self, record: EngineRecord, name: str, server: Launch) -> Launch:
        return server

    def guard(self, record: EngineRecord, name: str, secrets: Mapping[str, str], arguments: Sequence[str]) -> list[str]:
        return patch.guard(layout.PATCH_STATE)

    def processes(self, record: EngineRecord, unit: str) -> list[int]:
        return procfs.pids_of_unit(unit)

    def findings(self, record: EngineRecord) -> list[Finding]:
        root = record["root"]
        found = [*(folders.findings(Path(root)) if root else []), *baseline.findings(record)]
        if len(found) > MAX_NAMED_FILES:
            found[MAX_NAMED_FILES:] = [
                Finding("engine", root or record["python"], f"{len(found) - MAX_NAMED_FILES} more files differ")
            ]
        if gone := [path for path in (record["python"], record["vllm"]) if not os.path.exists(path)]:
            return list(dict.fromkeys([*found, *(Finding("engine", path, "is missing") for path in gone)]))
        before, after = record["observed"], observe(record["python"], record["sites"], record["names"])
        for path in sorted({*before, *after}):
            if before.get(path) != after.get(path):
                change = "removed" if path not in after else "installed" if path not in before else "replaced"
                found.append(Finding("engine", path, f"was {change} after the server started"))
        return found

    def patch_state(self, record: EngineRecord) -> Path:
        return layout.PATCH_STATE

    def patch_findings(self, record: EngineRecord, request: PatchRequest, arguments: Sequence[str]) -> list[Finding]:
        return patch.findings(layout.PATCH_STATE, request)

    def server_findings(self, record: EngineRecord, unit: str) -> Iterable[str]:
        return ()

    def obstacle(self, record: EngineRecord, request: PatchRequest) -> str | None:
        has_files = patch.can_apply(layout.PATCH_STATE, request)
        return None if has_files else "the host's copy of a file of its bundles is missing or damaged"

    def prune(self, kept: Sequence[EngineRecord], *, check: bool = False) -> list[str]:
        removed = []
        if not check:
            baseline.prune(list(kept))
        if layout.ENGINES.is_dir():
            # An engine_python may itself point into a folder that we once built.
            paths = [path for record in kept for path in (record.get("root"), record.get("python")) if path]
            with folders.locked():
                removed = remove_others(
                    layout.ENGINES, {part for path in paths for part in Path(path).parts}, check=check
                )
        packages = {sha256 for record in kept for sha256 in record.get("packages", ())}
        return removed + store("packages").prune(packages, check=check)

    def _layout(self, request: Request, base: Interpreter, root: Path) -> Layout:
        return self.layout(request, base, root, str(site_of(root, base.platform["python"])))

    def _engine(self, request: Request, base: Interpreter, root: Path | None, check: bool) -> Engine:
        python, prefix, path, _ = self._layout(request, base, root) if root else Layout(request.python, base.prefix, [])
        env = _expanded(request, prefix)
        served = probe(python, {**_environment(request, path), **env}, _prober(request)) if root else base
        vllm = require_vllm(request.user, python, served, self.fix_for_no_vllm)
        names, package = distributions.needed_by_vllm(served.path), Path(vllm).resolve().parent
        record: EngineRecord = {
            "python": python,
            "root": str(root) if root else None,
            "vllm": vllm,
            "version": origin_of("vllm", package, [package.parent]).version,
            "sites": served.path,
            "names": names,
            "observed": observe(python, served.path, names),
        }
        if root and (facts := folders.facts(root)):
            record.update({"packages": facts["packages"], "build": facts["build"]})
        record["accepted"] = baseline.take(record, accept=request.accept_changes, check=check)
        accepted = [record["accepted"]] if record["accepted"] else []
        record["stamp"] = sha256_json([python, record["observed"], record.get("build"), vllm, *accepted])
        return {
            "python": python,
            "root": record["root"],
            "pythonpath": [*path, *request.own_path],
            "env": env,
            "present": True,
            "record": record,
        }


def observe(python: str, sites: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    status = os.stat(python)
    return {os.path.realpath(python): [status.st_size, status.st_mtime_ns], **distributions.observe(sites, set(names))}


def _planned(python: str, root: Path | None, plan: str) -> EngineResult:
    folder = str(root) if root else None
    engine = Engine(python=python, root=folder, pythonpath=[], env={}, present=False, record={"stamp": ""})
    return {"changed": True, "release": engine, "diff": {"prepared": plan}}


def _prober(request: Request) -> str | None:
    """Probing as the service's user shows what it can read, and keeps root out of code that others can write."""
    if accounts.exists(request.user):
        return request.user
    return trust.python_runner(request.python, _environment(request, ()), "/")


def _environment(request: Request, first: Sequence[str]) -> dict[str, str]:
    return {
        "LC_ALL": "C.UTF-8",
        **request.env,
        "PATH": _joined(request.env.get("PATH"), SYSTEM_PATH),
        "PYTHONPATH": _joined(*first, request.env.get("PYTHONPATH"), *request.service_path, *request.own_path),
    }


def _joined(*parts: str | None) -> str:
    return ":".join(filter(None, parts))


def _expanded(request: Request, prefix: str) -> dict[str, str]:
    return {name: value.replace("{venv}", prefix) for name, value in request.env.items() if "{venv}" in value}


def _build(request: Request, base: Interpreter, root: Path, built: Layout, steps: Sequence[BuildStep]) -> None:
    env = {**_environment(request, ()), "PYTHONNOUSERSITE": "1"}
    exposures = trust.python_exposures(request.python, env, "/", also=map(Path, base.path))
    if os.geteuid() == 0 and (exposure := next(exposures, None)):
        raise FleetError(
            f"{request.variable}: {request.python} can load what others write ({exposure}), so root does not run it "
            "to install engine_packages. Make that root's alone, or name another interpreter."
        )
    env.update(_expanded(request, built.prefix))
    for leftover in (*root.parent.glob(root.name), *root.parent.glob(f".{root.name}-*")):
        shutil.rmtree(leftover)
    try:
        Build(root, request.python, base.platform["python"], env, built.underlay).run(steps)
        packages = sorted({file["sha256"] for step in steps for file in step["files"]})
        folders.seal(root, {"packages": packages, "build": os.urandom(8).hex()})
    except (FleetError, OSError):
        if root.exists():
            shutil.rmtree(root)
        raise


def require_vllm(user: str, python: str, served: Interpreter, fix: str) -> str:
    # The switch gives a patched file its mode back.
    managed = patch.managed_paths() if served.unreadable else set()
    if unreadable := [path for path in served.unreadable if os.path.realpath(path) not in managed][:5]:
        raise FleetError(
            f"The service's user {user} cannot read {', '.join(unreadable)}. "
            "Make the engine readable, as with `chmod -R a+rX`."
        )
    if served.vllm:
        return served.vllm
    for package in (Path(site, "vllm") for site in served.path):
        if (package / "__init__.py").exists():
            raise FleetError(
                f"The service's user {user} cannot read {package}. Let that user read it and enter each "
                f"folder above it; `namei -l {package}` shows the modes."
            )
    raise FleetError(f"{python}, run as {user}, finds no vllm in {', '.join(served.path)}. {fix}.")
