"""Where to look for installs, and whose view of them counts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypedDict


class StoredService(TypedDict):
    """A `Service`, in a request or a record."""

    python: str
    env: dict[str, str]
    cwd: str
    user: str | None


@dataclass(frozen=True)
class Service:
    """How a server's interpreter is started."""

    python: str
    env: dict[str, str]
    """Its whole environment."""
    cwd: str
    user: str | None = None
    """None stands for the caller."""


@dataclass(frozen=True)
class Scope:
    services: list[Service] = field(default_factory=list)
    search: list[str] = field(default_factory=list)
    """Further folders to look in: the user's, and the vendor's prefixes."""
    exclude: list[str] = field(default_factory=list)
    whole_host: bool = True
    """Also look in system interpreters, venvs and conda environments."""
    homes: bool = False
    """With `whole_host`, also those in home folders."""
    mounts: list[str] = field(default_factory=list)
    """What is mounted into an image, and so is no part of it."""
