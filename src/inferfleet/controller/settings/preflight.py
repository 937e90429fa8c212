"""How strictly a staged release is judged. None of this is part of a release."""

from __future__ import annotations

from difflib import get_close_matches
from typing import Annotated, cast

from pydantic import AfterValidator, Field

from ...host.preflight.checks import NAMES, PreflightSection
from ..base.schema import Context, RoleSettings


def _known(name: str) -> str:
    if name not in NAMES:
        meant = get_close_matches(name, NAMES, n=1)
        hint = f"Did you mean {meant[0]}?" if meant else f"There are {', '.join(NAMES)}."
        raise ValueError(f"no check is named {name!r}. {hint}")
    return name


class Settings(RoleSettings):
    waive: list[Annotated[str, AfterValidator(_known)]] = Field(default=[])
    timeout: int = Field(default=300, gt=0, le=86400)

    def compile(self, context: Context) -> PreflightSection:
        return cast(PreflightSection, super().compile(context))
