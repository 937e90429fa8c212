"""How changes reach a live fleet. None of this is part of a release."""

from __future__ import annotations

import re
from typing import Annotated, TypedDict, cast

from pydantic import BeforeValidator, Field

from ...host.qualify.shapes import Difference
from ..base.schema import Context, RoleSettings


def _minimum(value: object) -> str:
    if not re.fullmatch(r"[1-9]\d*|[1-9]\d?%", str(value)):
        raise ValueError(
            'give a count of at least 1, or a share below 100% such as "75%". '
            "rollout_allow_downtime lets a model go below its minimum."
        )
    return str(value)


Minimum = Annotated[str, BeforeValidator(_minimum)]


class RolloutSection(TypedDict):
    min_ready: str
    allow_downtime: bool
    drain_timeout: int
    wait_timeout: int
    lease_seconds: int
    patches_only: bool
    stop_after_canary: bool
    allow_undone: bool
    bake_seconds: int
    accept: list[Difference]
    away: bool
    reason: str
    deployments: list[str]
    undo: str | None
    coordinator: str | None
    drain_tasks: str | None
    undrain_tasks: str | None


class Settings(RoleSettings):
    min_ready: Minimum = "50%"
    allow_downtime: bool = False
    drain_timeout: int = Field(default=300, ge=0)
    wait_timeout: int = Field(default=600, ge=0)
    lease_seconds: int = Field(default=3600, gt=0)
    patches_only: bool = False
    stop_after_canary: bool = False
    allow_undone: bool = False
    bake_seconds: int = Field(default=60, ge=0, le=86_400)
    accept: list[Difference] = []
    away: bool = False
    reason: str = Field(default="", max_length=500, coerce_numbers_to_str=True)
    deployments: list[str] = []
    undo: str | None = None
    coordinator: str | None = None
    drain_tasks: str | None = None
    undrain_tasks: str | None = None

    def compile(self, context: Context) -> RolloutSection:
        section = self.model_dump()
        for name in ("drain_tasks", "undrain_tasks"):
            if section[name]:
                section[name] = str(context.find(section[name], f"rollout_{name}").absolute())
        return cast(RolloutSection, section)
