"""A runtime: one way to have an engine on a host. All that depends on the kind of engine is behind this interface."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, ContextManager, Iterable, Mapping, Protocol, Sequence, TypedDict

from ..base.errors import Finding
from ..base.process import Outcome
from ..base.records import Json
from ..base.results import Result
from ..container.shapes import ContainerRecord, ImageSection, Login
from ..driver.health import Runner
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
    """For an image it may be empty."""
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

    image: ImageSection | None = None
    login: Login | None = None
    given_env: Sequence[str] = ()
    """The names of the variables that the inventory gives to every deployment."""
    vendor: str = "cpu"
    cards: Sequence[int] = ()
    groups: Sequence[str] = ()
    """Those that give access to the cards."""
    earlier: Sequence[EngineRecord] = ()
    """Of the host's current release, and then of its previous one."""

    @property
    def variable(self) -> str:
        return "engine_python" if self.adopt else "engine_base_python"


def with_driver(fields: Json, runtime: Mapping[str, Any], vendor: str) -> Json:
    """A `Request`'s fields, with those from the driver's `runtime`, which has only `env` until the driver loads."""
    cards = [card["index"] for card in runtime.get("cards", ())]
    of_image = {"vendor": vendor, "cards": cards, "groups": runtime.get("groups", [])} if "image" in fields else {}
    return {**fields, "env": runtime["env"], **of_image}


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
    container: ContainerRecord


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


class ImageNeeds(TypedDict):
    system_packages: list[str]
    file: bool


class EngineResult(Result, total=False):
    release: Engine
    needs: BuildNeeds
    image_needs: ImageNeeds


class StagedPatches(PatchResult, total=False):
    engine: EngineRecord
    """Where the patches become a part of the engine, its record with them."""


class ContainerLaunch(TypedDict):
    program: str
    name: str
    options: list[str]


class _MayBeContained(TypedDict, total=False):
    container: ContainerLaunch


class Launch(_MayBeContained):
    """What a deployment's unit runs. With `container`, the command and the environment are those inside it."""

    command: list[str]
    env: dict[str, str]
    directives: dict[str, str]


class Runtime(Protocol):
    def foresee(self, request: Request) -> EngineResult:
        """What the controller must send for a build. Asked before a driver change, it builds nothing."""

    def stage(self, request: Request, steps: Sequence[BuildStep] | None, *, check: bool) -> EngineResult:
        """The engine as `release`; or, if there is something to build and no `steps` yet, what that `needs`."""

    def call(self, record: EngineRecord, function: Callable[..., Any], /, *arguments: object) -> Any:
        """Call one of our functions where the engine's files are. Its arguments and its result must be JSON."""

    def stage_patches(
        self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, check: bool, diff: bool
    ) -> StagedPatches:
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

    def runner(self, record: EngineRecord) -> Runner | None:
        """For the cards' health check. None stands for the host itself."""

    def apply(self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, diff: bool) -> PatchResult:
        """Put the patches in place, all or none. The servers that load them are stopped."""

    def launch(self, record: EngineRecord, name: str, server: Launch) -> Launch:
        """How the unit of the deployment `name` runs `server`, which is given as the engine sees it."""

    def guard(self, record: EngineRecord, name: str, secrets: Mapping[str, str], arguments: Sequence[str]) -> list[str]:
        """Before the deployment `name` starts: repair what it will load, or refuse. Returns what was done."""

    def processes(self, record: EngineRecord, unit: str) -> list[int]:
        """The ids, on the host, of all processes of that unit's server."""

    def findings(self, record: EngineRecord) -> list[Finding]:
        """How the engine differs from its record. It is part of every survey, so it starts no interpreter."""

    def patch_state(self, record: EngineRecord) -> Path:
        """The folder of the state that describes this engine's patches."""

    def patch_findings(self, record: EngineRecord, request: PatchRequest, arguments: Sequence[str]) -> list[Finding]:
        """How the patches differ from `request`, for servers with these `arguments`."""

    def server_findings(self, record: EngineRecord, unit: str) -> Iterable[str]:
        """How the running server differs from the record, in ways that only this runtime has."""

    def obstacle(self, record: EngineRecord, request: PatchRequest) -> str | None:
        """Why the host cannot return to this engine and these patches by itself."""

    def prune(self, kept: Sequence[EngineRecord], *, check: bool = False) -> list[str]:
        """Remove what this runtime has made and no kept record of any kind names. Returns what it removed."""
