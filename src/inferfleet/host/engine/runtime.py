"""A runtime: one way to have an engine on a host. All that depends on the kind of engine is behind this interface."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import ContextManager, Protocol, Sequence, TypedDict

from ..base.errors import Finding
from ..base.process import Outcome
from ..base.results import Result
from ..patch.api import StagedView
from ..patch.request import PatchRequest
from ..patch.session import PatchResult
from ..sandbox.content import Changes
from ..sandbox.scope import Service
from .interpreter import Platform
from .steps import BuildStep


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
    kind: str | None = None
    """The runtime. Without it, `adopt` chooses between the first two."""
    accept_changes: bool = False
    """Take the engine's files as they now are for its baseline."""
    own_path: Sequence[str] = ()
    """The PYTHONPATH of serve_env, on a host that has no deployment to bring it."""

    @property
    def variable(self) -> str:
        return "engine_python" if self.adopt else "engine_base_python"


class EngineRecord(TypedDict, total=False):
    """What a release keeps of its engine. One that a dry run has not built has only an empty `stamp`."""

    kind: str
    """Left out by the two first runtimes, whose records are told apart by `root` and `python`."""
    stamp: str
    python: str
    root: str | None
    vllm: str
    version: str | None
    sites: list[str]
    names: list[str]
    observed: dict[str, list[int]]
    packages: list[str]
    build: str
    accepted: str
    """From its baseline. The first version kept none."""


class Engine(TypedDict):
    python: str
    root: str | None
    pythonpath: list[str]
    env: dict[str, str]
    present: bool
    record: EngineRecord


class BuildNeeds(TypedDict):
    platform: Platform
    system_packages: list[str]


class EngineResult(Result, total=False):
    release: Engine
    needs: BuildNeeds


class Launch(TypedDict):
    """What a deployment's unit runs."""

    command: list[str]
    env: dict[str, str]
    directives: dict[str, str]


class Runtime(Protocol):
    def needs(self, request: Request) -> BuildNeeds | None:
        """What the controller must know to fetch a build's files. Asked before a driver change, it builds nothing."""

    def stage(self, request: Request, steps: Sequence[BuildStep] | None, *, check: bool) -> EngineResult:
        """The engine as `release`; or, if there is something to build and no `steps` yet, what that `needs`."""

    def origins(self, record: EngineRecord, service: Service, packages: Sequence[str]) -> dict[str, Path | None]:
        """The folder that `service` would import each package from, by a path that the host can read."""

    def stage_patches(
        self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, check: bool, diff: bool
    ) -> PatchResult:
        """Make every refusal, and change nothing that a server uses."""

    def view(self, record: EngineRecord, request: PatchRequest, upload: Path | None) -> ContextManager[StagedView]:
        """How the patches change the engine's files."""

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
        """Run a probe in the engine as `changes` leave it, with no network and no lasting write."""

    def apply(self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, diff: bool) -> PatchResult:
        """Put the patches in place, all or none. The servers that load them are stopped."""

    def launch(self, record: EngineRecord, name: str, server: Launch) -> Launch:
        """How the unit of the deployment `name` runs `server`, which is given as the engine sees it."""

    def processes(self, unit: str) -> list[int]:
        """The ids, on the host, of all processes of that unit's server."""

    def findings(self, record: EngineRecord) -> list[Finding]:
        """How the engine differs from its record. It is part of every survey, so it starts no interpreter."""

    def prune(self, kept: Sequence[EngineRecord]) -> list[str]:
        """Remove what this runtime has made and no kept record of any kind names. Returns what it removed."""
