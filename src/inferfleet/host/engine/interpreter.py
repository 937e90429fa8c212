"""Asking a Python interpreter about itself. No package is imported."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping, TypedDict

from ..base.errors import FleetError
from ..sandbox import probes, probing
from ..sandbox.probes import paths
from ..sandbox.scope import Service

TIMEOUT_SECONDS = 120


class Platform(TypedDict):
    """What decides which wheels fit."""

    python: str
    machine: str
    glibc: str


@dataclass(frozen=True)
class Interpreter:
    platform: Platform
    prefix: str
    path: list[str]
    vllm: str | None
    """The file that `import vllm` would run."""
    unreadable: list[str]
    has_ensurepip: bool


def probe(python: str, env: Mapping[str, str], user: str | None) -> Interpreter:
    service = Service(python, {**env, "PYTHONNOUSERSITE": "1"}, "/", user)
    outcome = probing.run(paths, service, None, TIMEOUT_SECONDS, packages=[], engine=True)
    if (facts := probes.answer_in(outcome)) is None:
        raise FleetError(f"{python}{f', run as {user},' if user else ''} {outcome.problem}")
    return Interpreter(**facts["engine"])
