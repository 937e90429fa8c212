"""An image as the inventory asks for it, and as a release records it."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..base.artifacts import FileFields

CdiRoute = Literal["device", "runtime"]


class ImageSection(TypedDict):
    reference: str | None
    file: FileFields | None
    runtime: str | None
    scripts: list[str]
    privileged: bool | None
    options: list[str]


class Login(TypedDict):
    username: str
    password: str


class Account(TypedDict):
    name: str
    uid: int
    gid: int
    groups: list[int]


class Layer(TypedDict):
    id: str
    key: str
    """A hash of the vendor's image and of the patched files."""
    state: str
    """The name of the folder with its patch state."""


class _Built(TypedDict, total=False):
    layer: Layer
    """Until the patches are staged, it is that of an earlier release of the same image."""


class ContainerRecord(_Built):
    program: str
    source: str
    """The reference, or the file's checksum."""
    image: str
    """The id of the vendor's image."""
    env: dict[str, str]
    """What the image's entry point sets up."""
    account: Account
    vendor: str
    cards: list[int]
    """All of the host's."""
    cdi: CdiRoute | None
    privileged: bool
    options: list[str]
