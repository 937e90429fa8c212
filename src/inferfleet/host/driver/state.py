"""The driver's state on this host: what was installed, the held packages, and a pending reboot."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, TypedDict

from ..base import layout
from ..base.files import write_atomic
from ..base.records import RecordKind

PATH = layout.STATE / "driver.json"
LOST = "driver_state"
"""The kind of the finding."""
# Under /run, so that it is the reboot itself that clears it.
REBOOT_NOTE = Path("/run/inferfleet-reboot-needed")


class Installed(TypedDict):
    source: str | None
    """None from the start of an install to its end."""
    version: str | None


@dataclass
class State:
    components: dict[str, Installed] = field(default_factory=dict)
    held: list[str] = field(default_factory=list)
    """The packages that we have put on hold."""
    switching: bool = False
    """The vendor's role has begun and not ended."""

    @classmethod
    def load(cls) -> State:
        return RECORD.load(PATH) or cls()

    @classmethod
    @contextmanager
    def changing(cls) -> Iterator[State]:
        state = cls.load()
        yield state
        RECORD.save(PATH, state)


RECORD = RecordKind("driver's state", State, tables={"components": Installed})


def owe_reboot(reason: str) -> None:
    write_atomic(REBOOT_NOTE, "\n".join(dict.fromkeys([*owed_reboot(), reason])).encode())


def owed_reboot() -> list[str]:
    return REBOOT_NOTE.read_text().splitlines() if REBOOT_NOTE.exists() else []
