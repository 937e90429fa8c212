"""What this host remembers of its driver."""

from __future__ import annotations

from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Iterator

from ..base import layout
from ..base.files import write_atomic
from ..base.records import Json, load_record, save_record

PATH = layout.STATE / "driver.json"
# Under /run, so that it is the reboot itself that clears it.
REBOOT_NOTE = Path("/run/inferfleet-reboot-needed")


@dataclass
class State:
    components: dict[str, Json] = field(default_factory=dict)
    """Per component: `source`, which is None from the start of an install to its end, and the `version` it left."""
    held: list[str] = field(default_factory=list)
    """The packages that we have put on hold."""
    switching: bool = False
    """The vendor's role has begun and not ended."""

    @classmethod
    def load(cls) -> State:
        return cls(**(load_record(PATH) or {}))

    @classmethod
    @contextmanager
    def changing(cls) -> Iterator[State]:
        state = cls.load()
        yield state
        save_record(PATH, asdict(state))


def owe_reboot(reason: str) -> None:
    write_atomic(REBOOT_NOTE, "\n".join(dict.fromkeys([*owed_reboot(), reason])).encode())


def owed_reboot() -> list[str]:
    return REBOOT_NOTE.read_text().splitlines() if REBOOT_NOTE.exists() else []
