"""The runtimes, and what the modules, the survey and the rollout ask of whichever one a host has."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence, cast

from ..base.errors import Finding, FleetError
from ..sandbox.scope import Service
from .adopted import Adopted
from .features import Features, of_service
from .image import Image
from .runtime import EngineRecord, EngineResult, Request, Runtime
from .steps import BuildStep
from .venv import Venv

RUNTIMES: dict[str, Runtime] = {"adopted": Adopted(), "venv": Venv(), "image": Image()}


def runtime_of(record: EngineRecord) -> Runtime:
    root = record.get("root")
    kind = record.get("kind") or ("venv" if root and Path(root) in Path(record["python"]).parents else "adopted")
    if kind not in RUNTIMES:
        raise FleetError(f"this host's engine is of the kind {kind}. Use the newer inferfleet that installed it.")
    return RUNTIMES[kind]


def runtime_for(request: Request) -> Runtime:
    return RUNTIMES[request.kind or ("adopted" if request.adopt else "venv")]


def converge(request: Request, steps: Sequence[BuildStep] | None, *, check_mode: bool) -> EngineResult:
    return runtime_for(request).stage(request, steps, check=check_mode)


def foresee(request: Request) -> EngineResult:
    return runtime_for(request).foresee(request)


def features(record: EngineRecord, service: Service) -> Features:
    return cast(Features, runtime_of(record).call(record, of_service, vars(service)))


def findings(record: EngineRecord) -> list[Finding]:
    return runtime_of(record).findings(record)


def stamp(record: EngineRecord) -> str:
    """Differs between two records exactly when servers must restart for the engine."""
    return record["stamp"]


def prune(records: Sequence[EngineRecord], *, check: bool = False) -> list[str]:
    return [path for runtime in RUNTIMES.values() for path in runtime.prune(records, check=check)]
