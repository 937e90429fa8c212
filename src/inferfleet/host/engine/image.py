"""An engine in a vendor's container image. Its patches are a layer on top, and its unit runs the container."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, ContextManager, Iterator, Mapping, Sequence

from ..base import artifacts, layout, procfs
from ..base.errors import Finding, FleetError
from ..base.files import make_directory, write_atomic
from ..base.process import Outcome, output_of
from ..container import access, client, first_process, inside
from ..container.client import Client
from ..container.shapes import ContainerRecord
from ..driver.health import Runner
from ..patch.api import StagedView
from ..patch.request import PatchRequest
from ..patch.session import PatchResult
from ..sandbox import probes
from ..sandbox.content import Changes
from ..sandbox.scope import Service
from ..vendors.registry import VENDORS
from . import image_staging, layers
from .runtime import EngineRecord, EngineResult, Launch, Request, StagedPatches
from .steps import BuildStep

MAX_NAMED_EDITS = 20


class Image:
    """`Runtime` describes the methods."""

    def foresee(self, request: Request) -> EngineResult:
        result = image_staging.stage(
            replace(request, env=dict(VENDORS[request.vendor].env)), check=False, has_driver=False
        )
        result.pop("release", None)
        return result

    def stage(self, request: Request, steps: Sequence[BuildStep] | None, *, check: bool) -> EngineResult:
        return image_staging.stage(request, check=check, has_driver=not request.may_be_absent)

    def call(self, record: EngineRecord, function: Callable[..., Any], /, *arguments: object) -> Any:
        container = record["container"]
        image = container["layer"]["id"] if record["stamp"] else None
        return inside.call(
            container, record["python"], image or container["image"], function, arguments, container["options"]
        )

    def stage_patches(
        self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, check: bool, diff: bool
    ) -> StagedPatches:
        return layers.stage(record, request, upload, check=check, diff=diff)

    def view(self, record: EngineRecord, request: PatchRequest, upload: Path | None) -> ContextManager[StagedView]:
        if not (key := record["container"]["layer"]["key"]):
            raise FleetError("a dry run does not build the image's layer")
        return contextlib.nullcontext(StagedView({}, key))

    def probe(
        self,
        record: EngineRecord,
        probe: ModuleType,
        service: Service,
        changes: Changes,
        timeout: float,
        /,
        **ask: Any,
    ) -> Outcome:
        files = access.named_files(ask.get("command", ())[1:])
        return _run(record, [service.python, *probes.arguments(probe, **ask)], service.env, timeout, files)

    def runner(self, record: EngineRecord) -> Runner:
        return functools.partial(_run, record)

    def apply(self, record: EngineRecord, request: PatchRequest, upload: Path | None, *, diff: bool) -> PatchResult:
        layer = record["container"]["layer"]
        Client(record["container"]["program"]).ask("tag", layer["id"], layers.tag_of(layer))
        return {}

    def launch(self, record: EngineRecord, name: str, server: Launch) -> Launch:
        container, command = record["container"], server["command"]
        mounts = [access.mount(layout.CACHES / name, writable=True), access.mount(layout.TOOLS)]
        mounts.append(access.mount(_secrets_file(name), first_process.SECRETS))
        named = access.named_paths(word for word in command if word not in _own_words(record, command))
        mounts += access.named_files(map(str, named))
        wanted = access.paths_in_env(server["env"], container["env"], [*named, layout.CACHES, layout.TOOLS])
        if wanted and container["image"] and (missing := self.call(record, access.absent, list(wanted))):
            raise FleetError(
                f"{wanted[missing[0]]} of the deployment {name} names {missing[0]}, which the host has and its "
                f"container lacks. Add --volume={missing[0]}:{missing[0]} to engine_container_options."
            )
        options = [*inside.common_options(_name(name), {}), "--rm", "--network=host", "--uts=host"]
        options += [*_options(container, server["env"], mounts), f"--entrypoint={command[0]}"]
        return {
            "command": ["-I", "-S", str(layout.TOOL), "supervise", *command],
            "env": access.inner_env(container, server["env"]),
            "directives": server["directives"],
            "container": {"program": container["program"], "name": _name(name), "options": options},
        }

    def guard(self, record: EngineRecord, name: str, secrets: Mapping[str, str], arguments: Sequence[str]) -> list[str]:
        container = record["container"]
        runtime, account, cache = Client(container["program"]), container["account"], layout.CACHES / name
        if container["layer"]["id"] not in runtime.images():
            raise FleetError(f"the image {layers.tag_of(container['layer'])} was removed. {layers.LOST}.")
        # Without its state the layer is as good as ever, and the survey reports the loss.
        if not layers.obstacle(container):
            layers.require_unshadowed(record, arguments)
        # One outlives its client where docker's daemon was restarted with live-restore.
        runtime.remove(_name(name))
        make_directory(cache, 0o700)
        if cache.stat().st_uid != account["uid"]:
            output_of(["chown", "-hR", f"{account['uid']}:{account['gid']}", str(cache)], timeout=600)
        write_atomic(_secrets_file(name), json.dumps(secrets).encode(), 0o400)
        os.chown(_secrets_file(name), account["uid"], account["gid"])
        return []

    def processes(self, record: EngineRecord, unit: str) -> list[int]:
        # `server_findings` reports a runtime that does not answer.
        with contextlib.suppress(FleetError):
            if found := Client(record["container"]["program"]).own(Path(unit).stem):
                return client.processes(found)
        return []

    def findings(self, record: EngineRecord) -> list[Finding]:
        """An image cannot change."""
        return []

    def patch_state(self, record: EngineRecord) -> Path:
        return layers.state_of(record["container"])

    def patch_findings(self, record: EngineRecord, request: PatchRequest, arguments: Sequence[str]) -> list[Finding]:
        return layers.findings(record["container"]) or layers.shadows(record, arguments)

    def server_findings(self, record: EngineRecord, unit: str) -> Iterator[str]:
        container = record["container"]
        runtime = Client(container["program"])
        found = runtime.own(Path(unit).stem)
        if not (found and found["State"]["Running"]):
            yield f"has no running container {Path(unit).stem}"
        elif client.bare_id(found["Image"]) != container["layer"]["id"]:
            yield f"runs the image {client.bare_id(found['Image'])[:12]}, not {container['layer']['id'][:12]}"
        else:
            root = procfs.PROC / str(found["State"]["Pid"]) / "root"
            edited = (
                []
                if layers.obstacle(container)
                else [one.subject for one in layers.edits(self.patch_state(record), root)]
            )
            edited += [] if found["HostConfig"]["ReadonlyRootfs"] else _written(runtime, found["Id"], record, root)
            yield from (f"has {path} edited in its container" for path in sorted(set(edited))[:MAX_NAMED_EDITS])

    def obstacle(self, record: EngineRecord, request: PatchRequest) -> str | None:
        # A daemon that is down has not lost the image, and an obstacle makes the host forget the release.
        with contextlib.suppress(FleetError):
            return layers.obstacle(record["container"])
        return None

    def prune(self, kept: Sequence[EngineRecord], *, check: bool = False) -> list[str]:
        removed = artifacts.store("images").prune((), check=check)
        containers = [record["container"] for record in kept if "container" in record]
        for program in (name for name in client.PROGRAMS if layers.folder(name).is_dir()):
            # The site may have retired a runtime that no kept release uses.
            own = [one for one in containers if one["program"] == program]
            if own or (program in client.installed() and Client(program).attempt("info").status == 0):
                removed += layers.prune(program, own, check=check)
        return removed


def _run(
    record: EngineRecord, argv: Sequence[str], env: Mapping[str, str], timeout: float, more: Sequence[str] = ()
) -> Outcome:
    """As a server with `env` would run it, but with no network and a home that does not last."""
    container = record["container"]
    runtime, home = Client(container["program"]), [f"--tmpfs={env['HOME']}:exec,mode=1777"] if "HOME" in env else []
    words = [*_options(container, env, [*home, *more]), f"--entrypoint={argv[0]}", container["layer"]["id"]]
    with inside.trial(runtime) as name:
        return inside.run(runtime, name, access.inner_env(container, env), [*words, *argv[1:]], timeout)


def _name(deployment: str) -> str:
    return f"inferfleet-{deployment}"


def _secrets_file(deployment: str) -> Path:
    """In the unit's RuntimeDirectory, which only root can enter."""
    return Path("/run/inferfleet", deployment, "secrets.json")


def _own_words(record: EngineRecord, command: Sequence[str]) -> set[str]:
    """The image's interpreter, and our files, which are mounted whole."""
    return {record["python"], *(word for word in command if word.startswith(f"{layout.TOOLS}/"))}


def _options(container: ContainerRecord, env: Mapping[str, str], mounts: Sequence[str]) -> list[str]:
    cards = access.card_options(container, access.cards_of(container, env))
    workdir = inside.empty_workdir(writable=VENDORS[container["vendor"]].writes_to_working_directory)
    return [*access.rights(container), *workdir, *cards, *mounts, *container["options"]]


def _written(runtime: Client, container: str, record: EngineRecord, root: Path) -> list[str]:
    """What was written on the Python path of a container that the user has made writable."""
    changed = (Path(line[2:]) for line in runtime.ask("diff", container, timeout=600).splitlines())
    folders = set(map(Path, record["sites"]))
    inner = (path for path in changed if folders.intersection(path.parents) and "__pycache__" not in path.parts)
    return [str(path) for path in inner if not (root / path.relative_to("/")).is_dir()]
