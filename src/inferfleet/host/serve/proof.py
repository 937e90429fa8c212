"""Waiting for a release's servers, and proving them before they take traffic."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from typing import TypedDict

from ..base import systemd
from ..base.errors import FleetError
from ..base.records import Json
from ..base.results import Result
from . import keys, live, logs, paths, ports, probes
from .release import Release
from .state import HostState

POLL_SECONDS = 0.1
ROUND_SECONDS = 5
LOG_LINES = 60
# Old engines log each prompt, and a server that fails its bake has had clients.
PROMPTS = re.compile(r"(Received request \S+|Request \S+ details:|Generated response \S+) .*")
# The second is the route that vLLM's own key check leaves open.
INFERENCE_PATHS = ("/v1/completions", "/invocations")


class Resume(TypedDict):
    began: float
    units: dict[str, Json]


class ServerProof(TypedDict):
    answers: list[str]
    libraries: dict[str, str]
    invocation: str


class Proof(Result, total=False):
    resume: Resume
    servers: dict[str, ServerProof]
    summary: str
    waiting: list[str]


def prove(release: Release, resume: Resume | None = None, *, going_back: bool = False) -> Proof:
    """A member of a group may return only `resume`, for the next call: another member's failure must end its wait."""
    called = time.monotonic()
    began = resume["began"] if resume else called
    started = {
        name: systemd.Unit(**resume["units"][name]) if resume else systemd.show(paths.unit_name(name))
        for name in release.deployments
    }
    waiting = list(started)
    # All together, so that one that dies is not noticed only after a slow neighbour has loaded.
    while waiting := [name for name in waiting if not _is_up(release, name, started[name], began)]:
        if release.span and time.monotonic() - called > ROUND_SECONDS:
            return {"resume": {"began": began, "units": {name: vars(unit) for name, unit in started.items()}}}
        time.sleep(POLL_SECONDS)
    proof: Proof = {"servers": {}, "warnings": [], "waiting": []}
    summaries = []
    for name, unit in started.items():
        try:
            answers, server = _prove_server(release, name, unit, going_back)
        except FleetError as error:
            raise failure(release, unit, str(error)) from error
        proof["servers"][name] = {"answers": answers, "libraries": server.libraries, "invocation": unit.invocation}
        proof["warnings"] += server.warnings
        proof["waiting"] += [name] if server.waiting else []
        summaries.append(_summary(release, name, server.libraries))
    return {**proof, "summary": "; ".join(summaries)}


def _summary(release: Release, name: str, libraries: dict[str, str]) -> str:
    unmapped = [os.path.basename(path) for path, state in libraries.items() if state != "mapped"]
    counts = f", {len(libraries) - len(unmapped)} of {len(libraries)} libraries mapped" if libraries else ""
    names = f" (not {', '.join(unmapped)})" if unmapped else ""
    if release.is_worker:
        return f"{name} works for {release.span['hosts'][0]}{counts}{names}"
    return f"{name} answers on port {release.deployments[name]['port']}{counts}{names}"


def failure(release: Release, unit: systemd.Unit, cause: str) -> FleetError:
    problem = release.redact(f"{unit.name} {cause}")
    log = release.redact(PROMPTS.sub(r"\1 ...", logs.of_failed_start(unit)))
    end = "\n".join(line[:500] for line in log.splitlines()[-LOG_LINES:])
    message = f"{problem}\nThe end of `journalctl -u {unit.name}`:\n{end}"
    try:
        logs.keep_failure(release, unit, problem, log)
    except (FleetError, OSError) as error:
        return FleetError(f"{message}\nThis log could not be kept for diagnosis: {error}")
    return FleetError(message)


def _is_up(release: Release, name: str, started: systemd.Unit, began: float) -> bool:
    unit = systemd.show(started.name)
    if not unit.running or unit.invocation != started.invocation:
        raise failure(release, started, "died while starting.")
    if release.client(name).healthy():
        return True
    deployment = release.deployments[name]
    limit = deployment["start_timeout"]
    if deployment["host"] == "::" and (wrong := ports.wrong_address("::", deployment["port"], release.processes(name))):
        raise failure(release, started, f"{wrong}.")
    if time.monotonic() - began > limit:
        raise failure(release, started, f"was not ready within its start_timeout of {limit} s.")
    return False


def _prove_server(
    release: Release, name: str, started: systemd.Unit, going_back: bool
) -> tuple[list[str], live.Server]:
    deployment, client = release.deployments[name], release.client(name)
    answers = []
    # One that the switch left running has clients, and may be too busy for a probe.
    has_clients = name not in HostState.load().unproved
    for number, probe in enumerate([] if release.is_worker or has_clients else deployment["probes"], 1):
        try:
            answers.append(probes.run_probe(client, probe))
        except FleetError as error:
            raise FleetError(f"failed probe {number}: {error}") from error
    if not (answers or has_clients):
        _warm_up(release, name)
    server = live.examine(release, name, with_probes=has_clients)
    # An earlier release that answers is better than none.
    excused = [found for found in server.findings if going_back and server.answering and found.kind == live.LEFT_ALONE]
    server.warnings += map(str, excused)
    if causes := [found.cause for found in server.findings if found not in excused]:
        raise FleetError("; ".join(causes))
    if client.key:
        for path in INFERENCE_PATHS:
            status, _ = dataclasses.replace(client, key=None).send(path, deployment["liveness"]["request"], 60)
            if status != 401:
                raise FleetError(f"answered {path} without the key (status {status}, not 401).")
    for key in keys.among(release.secrets[name]) - {client.key} if not release.is_worker else ():
        if dataclasses.replace(client, key=key).send("/v1/models", None, 60)[0] == 401:
            raise FleetError("refuses one of its api_keys.")
    if deployment["forbid_log"]:
        for line in systemd.log_of_start(started.invocation).splitlines():
            for pattern in deployment["forbid_log"]:
                if re.search(pattern, line):
                    raise FleetError(f"logged a line that forbid_log's {pattern!r} matches: {line[:500]}")
    if systemd.show(started.name).invocation != started.invocation:
        raise FleetError("died during its probes.")
    return answers, server


def _warm_up(release: Release, name: str) -> None:
    """The first request may compile kernels, so it gets the time of a start."""
    deployment = release.deployments[name]
    try:
        probes.run_probe(release.client(name), {**deployment["liveness"], "max_seconds": deployment["start_timeout"]})
    except FleetError as error:
        raise FleetError(f"failed its first request: {error}") from error
