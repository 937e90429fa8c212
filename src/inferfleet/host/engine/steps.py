"""The steps that engine_packages compiles to."""

from __future__ import annotations

from typing import Literal, TypedDict, Union, final

from ..base.artifacts import FileFields


class _Step(TypedDict, total=False):
    label: str
    files: list[FileFields]


@final
class PackagesStep(_Step):
    kind: Literal["packages"]
    deps: bool
    without: list[str]
    names: list[str]
    requirements: list[str]
    wheels: list[FileFields]
    indexes: dict[str, str]


class GitCommit(TypedDict):
    src: str
    commit: str


@final
class GitStep(_Step):
    kind: Literal["source"]
    git: GitCommit
    env: dict[str, str]


@final
class SourceStep(_Step):
    kind: Literal["source"]
    file: FileFields
    env: dict[str, str]


@final
class InstallerStep(_Step):
    kind: Literal["installer"]
    file: FileFields
    args: list[str]
    env: dict[str, str]


EngineStep = Union[PackagesStep, GitStep, SourceStep, InstallerStep]
BuildStep = EngineStep
"""A step to which the controller has added its `files`, and whose files are in the host's store."""
