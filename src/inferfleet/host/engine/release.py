"""Adopting or building the engine that the inventory asks for."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from ..base import accounts, distributions, trust
from ..base.errors import FleetError
from ..base.files import sha256_json
from ..base.process import SYSTEM_PATH
from ..base.records import Json
from ..patch.discovery.metadata import origin_of
from . import folders
from .build import Build, site_of
from .interpreter import Interpreter, probe


@dataclass(frozen=True)
class Request:
    python: str
    adopt: bool
    recipe: str | None
    """A hash of engine_packages, if there are any."""
    env: dict[str, str]
    """The driver's; a PATH there has only the vendor's folders, and `{venv}` stands for the engine's prefix."""
    service_path: list[str]
    """What deployments put on their own PYTHONPATH."""
    user: str
    may_be_absent: bool
    """A dry run in which an earlier step would have installed the interpreter or the vendor's vLLM."""

    @property
    def variable(self) -> str:
        return "engine_python" if self.adopt else "engine_base_python"


def converge(request: Request, steps: Sequence[Json] | None, *, check_mode: bool) -> Json:
    """Return `release`; or, if there is something to build and no `steps` yet, what the controller `needs` to know."""
    if not os.path.exists(request.python):
        if request.may_be_absent:
            return _planned(request.python, None, f"use {request.python}, once it is installed")
        raise _no_interpreter(request)
    base = probe(request.python, _environment(request, ()), _prober(request))
    if request.adopt and request.may_be_absent and not base.vllm:
        return _planned(request.python, None, f"adopt the vLLM of {request.python}, once it is installed")
    if request.recipe is None:
        return {"release": _release(request, base, None)}
    key = _key(request, base)
    root, whole = folders.choose(key)
    if whole:
        return {"release": _release(request, base, root)}
    if check_mode:
        return _planned(request.python if request.adopt else str(root / "bin/python"), root, f"build {root}")
    if steps is None:
        return _needs(request, base)
    with folders.locked():
        root, whole = folders.choose(key)
        if not whole:
            _build(request, base, root, steps)
    return {"changed": True, "release": _release(request, base, root), "diff": {"prepared": f"build {root}"}}


def foresee(request: Request) -> Json:
    """What a build `needs`, asked before a driver change, which may yet bring or replace an adopted engine."""
    if not os.path.exists(request.python):
        if request.adopt:
            return {}
        raise _no_interpreter(request)
    if request.recipe is None:
        return {}
    base = probe(request.python, _environment(request, ()), _prober(request))
    is_built = not request.adopt and folders.choose(_key(request, base))[1]
    return {} if is_built else _needs(request, base)


def observe(python: str, sites: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    status = os.stat(python)
    return {os.path.realpath(python): [status.st_size, status.st_mtime_ns], **distributions.observe(sites, set(names))}


def _no_interpreter(request: Request) -> FleetError:
    return FleetError(f"{request.variable}: there is no {request.python} on this host.")


def _needs(request: Request, base: Interpreter) -> Json:
    return {"needs": {"platform": base.platform, "system_packages": _venv_packages(request, base)}}


def _planned(python: str, root: Path | None, plan: str) -> Json:
    release: Json = {"python": python, "root": root and str(root), "pythonpath": [], "env": {}, "present": False}
    return {"changed": True, "release": {**release, "record": {"stamp": ""}}, "diff": {"prepared": plan}}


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
        "PYTHONPATH": _joined(*first, request.env.get("PYTHONPATH"), *request.service_path),
    }


def _joined(*parts: str | None) -> str:
    return ":".join(filter(None, parts))


def _expanded(request: Request, prefix: str) -> dict[str, str]:
    return {name: value.replace("{venv}", prefix) for name, value in request.env.items() if "{venv}" in value}


def _key(request: Request, base: Interpreter) -> str:
    inputs: list[object] = [request.recipe, request.adopt, os.path.realpath(request.python), base.platform["python"]]
    if request.adopt:
        # Which dependencies go ahead of an adopted engine depends on what it has.
        watched = distributions.observe(base.path, distributions.needed_by_vllm(base.path))
        inputs.append(sorted(os.path.basename(path) for path in watched))
    return sha256_json(inputs)[:16]


def _venv_packages(request: Request, base: Interpreter) -> list[str]:
    if base.has_ensurepip:
        return []
    if not os.path.exists("/etc/debian_version"):
        raise FleetError(f"{request.variable}: {request.python} has no ensurepip, so it cannot make a venv.")
    return [f"python{base.platform['python']}-venv"]


def _build(request: Request, base: Interpreter, root: Path, steps: Sequence[Json]) -> None:
    env = {**_environment(request, ()), "PYTHONNOUSERSITE": "1"}
    exposures = trust.python_exposures(request.python, env, "/", also=map(Path, base.path))
    if os.geteuid() == 0 and (exposure := next(exposures, None)):
        raise FleetError(
            f"{request.variable}: {request.python} can load what others write ({exposure}), so root does not run it "
            "to install engine_packages. Make that root's alone, or name another interpreter."
        )
    env.update(_expanded(request, base.prefix if request.adopt else str(root)))
    for leftover in (*root.parent.glob(root.name), *root.parent.glob(f".{root.name}-*")):
        shutil.rmtree(leftover)
    try:
        Build(root, request.python, base.platform["python"], env, base.path if request.adopt else None).run(steps)
        packages = sorted({file["sha256"] for step in steps for file in step["files"]})
        folders.seal(root, {"packages": packages, "build": os.urandom(8).hex()})
    except (FleetError, OSError):
        if root.exists():
            shutil.rmtree(root)
        raise


def _release(request: Request, base: Interpreter, root: Path | None) -> Json:
    python, prefix, pythonpath = request.python, base.prefix, []
    if root and request.adopt:
        pythonpath = [str(site_of(root, base.platform["python"]))]
    elif root:
        python, prefix = str(root / "bin/python"), str(root)
        # The vendor's PYTHONPATH would otherwise hide the venv's packages.
        pythonpath = [str(site_of(root, base.platform["python"]))] if request.env.get("PYTHONPATH") else []
    env = _expanded(request, prefix)
    served = probe(python, {**_environment(request, pythonpath), **env}, _prober(request)) if root else base
    _require_vllm(request, python, served)
    names = distributions.needed_by_vllm(served.path)
    record = {
        "python": python,
        "root": root and str(root),
        "vllm": served.vllm,
        "version": _version(served),
        "sites": served.path,
        "names": names,
        "observed": observe(python, served.path, names),
        **(folders.facts(root) if root else {}),
    }
    record["stamp"] = sha256_json([python, record["observed"], record.get("build"), served.vllm])
    release = {"python": python, "root": record["root"], "pythonpath": pythonpath, "env": env, "present": True}
    return {**release, "record": record}


def _version(served: Interpreter) -> str | None:
    package = Path(served.vllm or "").resolve().parent
    return origin_of("vllm", package, [package.parent]).version


def _require_vllm(request: Request, python: str, served: Interpreter) -> None:
    if served.unreadable:
        raise FleetError(
            f"The service's user {request.user} cannot read {', '.join(served.unreadable)}. "
            "Make the engine readable, as with `chmod -R a+rX`."
        )
    if served.vllm:
        return
    for package in (Path(site, "vllm") for site in served.path):
        if (package / "__init__.py").exists():
            raise FleetError(
                f"The service's user {request.user} cannot read {package}. Let that user read it and enter each "
                f"folder above it; `namei -l {package}` shows the modes."
            )
    fix = "Name the interpreter that has the vendor's vLLM" if request.adopt else "Add it to engine_packages"
    raise FleetError(f"{python}, run as {request.user}, finds no vllm in {', '.join(served.path)}. {fix}.")
