"""How problems are reported: errors stop the work, findings are collected."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict


class FleetError(Exception):
    """A failure whose message gives the operator the subject, the cause and the fix."""


class InputError(FleetError):
    """The user's own input (a variable, a bundle, an argument) is malformed."""


class DamagedRecord(FleetError):
    """A file of ours is not as any inferfleet writes it."""


class FindingFields(TypedDict):
    """A `Finding`, in a result."""

    kind: str
    subject: str
    cause: str


@dataclass(frozen=True)
class Finding:
    """One way in which a host is not as it should be."""

    kind: str
    subject: str
    cause: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}"
