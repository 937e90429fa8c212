"""How a deployment's releases are qualified. None of this is part of a release, so changing it restarts nothing."""

from __future__ import annotations

from typing import Annotated, cast

from pydantic import BeforeValidator, Field

from ...host.qualify.readings import CHECKS
from ...host.qualify.shapes import QualifySettings
from ..base.schema import Strict

MOST_PROMPTS, LONGEST_PROMPT = 50, 100_000


def _checks(value: object) -> object:
    if isinstance(value, bool):
        return list(CHECKS) if value else []
    names = value if isinstance(value, list) else [value]
    routes = CHECKS[CHECKS.index("completions") :]
    if unknown := [str(name) for name in names if name not in (*CHECKS, "api")]:
        raise ValueError(f"there is no check {', '.join(unknown)}. Give true, or some of: api, {', '.join(CHECKS)}.")
    return [check for check in CHECKS if check in names or ("api" in names and check in routes)]


class Qualify(Strict):
    prompts: list[Annotated[str, Field(min_length=1, max_length=LONGEST_PROMPT)]] = Field(
        default=[], max_length=MOST_PROMPTS
    )
    max_drift: float = Field(default=0.1, gt=0, allow_inf_nan=False)
    max_slowdown: float = Field(default=2.0, gt=1, allow_inf_nan=False)
    skip: Annotated[list[str], BeforeValidator(_checks)] = []

    def compile(self, models: list[str]) -> QualifySettings:
        return cast(QualifySettings, {**self.model_dump(), "models": models})
