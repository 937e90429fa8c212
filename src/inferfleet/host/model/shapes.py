"""Where a model comes from, and what a release records of it. `final` lets a test for a key tell the forms apart."""

from __future__ import annotations

from typing import Dict, Literal, TypedDict, Union, final


class ModelFile(TypedDict):
    sha256: str
    size: int


Manifest = Dict[str, ModelFile]
"""By the path within the model."""


@final
class PathSource(TypedDict):
    path: str


@final
class HubSource(TypedDict):
    hub: str
    revision: str
    provider: Literal["huggingface", "modelscope"]
    endpoint: str | None
    include: list[str]


@final
class FolderSource(TypedDict):
    src: str
    digest: str


@final
class SentSource(TypedDict):
    """A hub's or a folder's model, once its files are in the host's store."""

    name: str
    manifest: Manifest


class _Model(TypedDict):
    path: str
    stamp: str


@final
class AdoptedModel(_Model):
    signatures: dict[str, list[int]]
    access: list[list[int]]


@final
class ManagedModel(_Model):
    manifest: Manifest


class ModelRecord(TypedDict):
    deployments: dict[str, AdoptedModel | ManagedModel]


class ModelRelease(TypedDict):
    paths: dict[str, str]
    record: ModelRecord


ModelSource = Union[PathSource, HubSource, FolderSource]
