"""Running a probe as a service would run, on the host or against staged files."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ..base import process
from ..base.errors import FleetError
from . import probes
from .content import Changes
from .scope import Service


def run(
    probe: ModuleType, service: Service, changes: Changes | None, timeout: float, /, **question: object
) -> process.Outcome:
    """In a sandbox that has `changes`, even if there are none. With None, on the host itself."""
    argv, env = probes.command(probe, service, **question), probes.environment_of(service)
    user, cwd = probes.user_of(service), probes.directory_of(service)
    if changes is None:
        return process.run(argv, timeout=timeout, env=env, user=user, cwd=cwd)
    # A survey needs no sandbox, and these are slow to import.
    from . import staging
    from .overlay import Sandbox, in_sandbox

    def staged(sandbox: Sandbox) -> process.Outcome:
        with sandbox.inside():
            staging.stage(changes)
        return sandbox.run(argv, timeout=timeout, env=env, user=user, cwd=cwd)

    return in_sandbox(staged, staging.folders_written(changes), timeout)


def ask(probe: ModuleType, service: Service, changes: Changes | None, timeout: float, **question: object) -> Any:
    """A probe's answer, as the service would get it once `changes` are made. With none it runs on the host itself."""
    outcome = run(probe, service, changes or None, timeout, **question)
    answer = probes.answer_in(outcome)
    if answer is None:
        raise FleetError(f"{service.python}{probes.why_not_root(service)} {outcome.problem}")
    return answer
