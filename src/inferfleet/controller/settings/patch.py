"""The variables of the role `patch`."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from ...host.base.errors import InputError
from ..base.schema import Context, RoleSettings
from ..bundle.delivery import Compiled, Sources, compile_all

HostPath = Annotated[str, Field(pattern="^/")]


class PatchSection(Compiled):
    search: list[str]
    exclude: list[str]
    local: Sources


class Settings(RoleSettings):
    first_fields = "bundles search_paths exclude_paths original_wheels"

    bundles: list[str] = Field(default=[])
    search_paths: list[HostPath] = Field(default=[])
    exclude_paths: list[HostPath] = Field(default=[])
    original_wheels: list[str] = Field(default=[])

    def compile(self, context: Context) -> PatchSection:
        bundles = [context.find(name, "patch_bundles", "bundles").absolute() for name in self.bundles]
        wheels = [context.find(name, "patch_original_wheels").absolute() for name in self.original_wheels]
        local: Sources = {"bundles": list(map(str, bundles)), "wheels": list(map(str, wheels))}
        try:
            compiled = context.once(local, lambda: compile_all(bundles, wheels)[0])
        except InputError as error:
            raise InputError(f"patch_bundles: {error}") from error
        return {**compiled, "search": self.search_paths, "exclude": self.exclude_paths, "local": local}
