"""Which release a host is on, and who is switching it."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import TypedDict

from ..base import layout
from ..base.records import RecordKind
from . import recovery
from .foreign_container import StoppedContainer
from .release import Release

PATH = layout.STATE / "host.json"


class Lock(TypedDict):
    owner: str
    expires: float


class Landing(TypedDict, total=False):
    rollout: str
    stops: list[str]


class _MayBeContained(TypedDict, total=False):
    container: StoppedContainer
    inner_port: int


class ReplacedServer(_MayBeContained):
    argv: list[str]
    env: dict[str, str]
    cwd: str
    uid: int
    port: int
    start_timeout: int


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
    switch: Lock | None = None
    """Held from before the drain until after the undrain."""
    unproved: list[str] = field(default_factory=list)
    """The deployments that this switch, or an interrupted one, has stopped."""
    driver_touched: bool = False
    """Whether one of those switches began a driver change, which leaves no release to go back to."""
    revision: int = 0
    """Counts the switches, so that a run can tell that its survey is out of date."""
    landing: Landing | None = None
    """How `current` came to replace `previous`."""
    overtaken: list[str] = field(default_factory=list)
    """The rollouts that landed before that one."""
    rollouts: list[str] = field(default_factory=list)
    """Every rollout that tried to change this host, in order."""
    undone: dict[str, str] = field(default_factory=dict)
    """The inputs of each release that was rolled back by hand, and its rollout."""
    replaced_servers: list[ReplacedServer] = field(default_factory=list)
    """How to start the hand-started servers that this switch has stopped."""

    @classmethod
    def load(cls) -> HostState:
        """Without a whole record, it is what the disk tells. The history is then lost, and with it the way back."""
        if state := RECORD.load(PATH):
            return state
        found = recovery.release_on_disk()
        release_id = found.id if found else None
        return cls(current=release_id, installed=release_id, files=recovery.files_on_disk())

    def save(self) -> None:
        RECORD.save(PATH, self)

    @property
    def is_being_switched(self) -> bool:
        return self.switch is not None and self.switch["expires"] > time.time()

    def installed_release(self) -> Release | None:
        return Release.find(self.installed)

    def kept_releases(self) -> list[Release]:
        """The current one, and then the previous one, as far as their records are whole."""
        return [release for release in map(Release.find, (self.current, self.previous)) if release]

    def unrecorded(self) -> list[str]:
        """The deployments whose units are in place, though the record of their release is lost."""
        is_first_switch = self.installed is None and self.unproved
        return [] if is_first_switch or self.installed_release() else recovery.deployments_on_disk()

    def obstacle_to_going_back(self) -> str | None:
        previous = Release.find(self.previous)
        if previous is None:
            return "its record is missing or damaged" if self.previous else None
        return previous.runtime.obstacle(previous.engine, previous.patch_request)


RECORD = RecordKind("host's state", HostState, disposable=True)
