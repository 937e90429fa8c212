"""Which release a host is on, and who is switching it."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field

from ..base import layout
from ..base.records import Json, load_record, save_record
from .release import Release

PATH = layout.STATE / "host.json"


@dataclass
class HostState:
    current: str | None = None
    """The last release that passed its proofs."""
    previous: str | None = None
    installed: str | None = None
    """The release whose units are in place. It differs from `current` only during a switch."""
    files: list[str] = field(default_factory=list)
    """Every file of a release that may be on the disk, noted before it is written."""
    tool: str | None = None
    switch: Json | None = None
    """{owner, expires}, from before the drain until after the undrain."""
    unproved: list[str] = field(default_factory=list)
    """The deployments that this switch, or an interrupted one, has stopped."""
    driver_touched: bool = False
    """Whether one of those switches began a driver change, which leaves no release to go back to."""
    revision: int = 0
    """Counts the switches, so that a run can tell that its survey is out of date."""
    landing: Json | None = None
    """{rollout, stops}: how `current` came to replace `previous`."""
    overtaken: list[str] = field(default_factory=list)
    """The rollouts that landed before that one."""
    rollouts: list[str] = field(default_factory=list)
    """Every rollout that tried to change this host, in order."""
    undone: dict[str, str] = field(default_factory=dict)
    """The inputs of each release that was rolled back by hand, and its rollout."""
    replaced_servers: list[Json] = field(default_factory=list)
    """How to start the hand-started servers that this switch has stopped."""

    @classmethod
    def load(cls) -> HostState:
        return cls(**(load_record(PATH) or {}))

    def save(self) -> None:
        save_record(PATH, asdict(self))

    @property
    def is_being_switched(self) -> bool:
        return self.switch is not None and self.switch["expires"] > time.time()

    def installed_release(self) -> Release | None:
        return Release.load(self.installed) if self.installed else None
