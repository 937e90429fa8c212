"""One deployment, with all that its checks look at."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..base.vllm_flags import Flags
from ..sandbox.scope import Service
from ..vendors.base import Card, Vendor


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    """The unit's: the interpreter, `-m`, the entry point, and its arguments."""
    service: Service
    model: Path
    vendor: Vendor
    cards: list[Card]
    engine_version: str | None
    directives: tuple[str, ...] = ()
    """The names of the user's own systemd settings."""
    hosts: int = 1
    """How many share the model. `cards` are only this one's."""

    @property
    def flags(self) -> Flags:
        return Flags(self.command[3:])

    @property
    def variable(self) -> str:
        return f"serve_deployments.{self.name}"
