"""The variables of the role `engine`."""

from __future__ import annotations

from typing import Annotated, TypedDict, cast

from pydantic import BeforeValidator, Field

from ...host.base.errors import InputError
from ...host.engine import interpreter
from ...host.engine.steps import EngineStep
from ..base.schema import Context, RoleSettings, Strict
from .engine_entries import Entry, compile_entries


def _quoted(value: object) -> object:
    if isinstance(value, float):
        raise ValueError("put the version in quotes, since YAML reads 3.10 as 3.1")
    return value


Version = Annotated[str, Field(pattern=r"^\d+\.\d+$"), BeforeValidator(_quoted)]


class Platform(Strict):
    first_fields = "python machine glibc"

    python: Version
    machine: str = Field(pattern=r"^\w+$")
    glibc: Version


class EngineSection(TypedDict):
    python: str
    adopt: bool
    steps: list[EngineStep]
    system_packages: list[str]
    platform: interpreter.Platform | None


class Settings(RoleSettings):
    first_fields = "python base_python packages system_packages platform"

    python: str | None = None
    base_python: str = "/usr/bin/python3"
    packages: list[Entry] = Field(default=[])
    system_packages: list[str] = Field(default=[])
    platform: Platform | None = None
    accept_changes: bool = False
    """Read when it is needed. It is in no section, since consent makes no new release."""

    def compile(self, context: Context) -> EngineSection:
        variable, python = ("engine_python", self.python) if self.python else ("engine_base_python", self.base_python)
        if not python.startswith("/"):
            raise InputError(f"{variable}: {python} is not an absolute path on the host.")
        if not self.python and not self.packages:
            raise InputError("engine_python or engine_packages must be set: one adopts a vLLM, the other builds one.")
        steps = compile_entries(self.packages, context)
        if self.python and (label := next((step["label"] for step in steps if step["kind"] == "installer"), None)):
            raise InputError(f"{label}: an installer needs a venv to install into. Leave out engine_python.")
        return {
            "python": python,
            "adopt": bool(self.python),
            "steps": steps,
            "system_packages": self.system_packages,
            "platform": cast(interpreter.Platform, self.platform.model_dump()) if self.platform else None,
        }
