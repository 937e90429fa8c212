"""A bundle's declared checks, which catch the fallbacks that vLLM and vendors' hooks make in silence."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Sequence

from ..base.errors import Finding, FleetError
from ..sandbox import probing
from ..sandbox.content import Changes
from ..sandbox.probes import imports as probe
from ..sandbox.scope import Service
from .shapes import CheckKind

IMPORT_SECONDS = 300
TOTAL_SECONDS = 900
_CLAIMS = {
    "imports": "should import",
    "resolves": "should resolve to {to}",
    "redirect": "should resolve to {to} in every import form",
    "platform": "should be the active platform",
}


@dataclass(frozen=True)
class Check:
    kind: CheckKind
    """`redirect` is `resolves` for every form of import."""
    name: str
    to: str | None = None


def findings(checks: Sequence[Check], service: Service, changes: Changes | None = None) -> list[Finding]:
    """Try `checks` as the service would meet them: on the host, or with `changes` in the staged view."""
    if not checks:
        return []
    questions = [dataclasses.asdict(check) for check in checks]
    try:
        problems = probing.ask(probe, service, changes, TOTAL_SECONDS, checks=questions, seconds=IMPORT_SECONDS)
    except FleetError as error:
        return [Finding("check", ", ".join(check.name for check in checks), f"could not be checked: {error}")]
    return [
        Finding("check", check.name, f"{_CLAIMS[check.kind].format(to=check.to)}, but: {problem}")
        for check, problem in zip(checks, problems)
        if problem
    ]
