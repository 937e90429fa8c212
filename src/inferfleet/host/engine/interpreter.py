"""Asking a Python interpreter about itself. No package is imported."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from typing import Mapping, TypedDict

from ..base.errors import FleetError
from ..sandbox import probes, probing
from ..sandbox.probes import paths
from ..sandbox.scope import Service

TIMEOUT_SECONDS = 120
PROBE = f"{inspect.getsource(paths)}\ndel sys.path[0]\nimport json\nprint(json.dumps(_as_an_engine()))"
"""The same question as a program for `python -c`, which is how it was released."""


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
