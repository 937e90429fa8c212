"""What was done to this host: one JSON line for each event, added at the end."""

from __future__ import annotations

import contextlib
import json
import os
from typing import TypedDict

from ..base import layout
from ..base.files import write_atomic
from ..base.records import FORMAT, now_as_text
from ..base.results import Result
from ..serve.release import Release
from ..serve.state import HostState
from .contents import contents

PATH = layout.STATE / "history.jsonl"
KEPT_EVENTS = 1000
LONGEST_NOTE = 1000


class Report(TypedDict, total=False):
    """The controller's part of an event."""

    outcome: str
    rollout: str
    release: str
    """The one that the run brought or tried."""
    note: str


class Event(TypedDict):
    time: str
    operator: str
    rollout: str
    outcome: str
    release: str
    engine: str
    bundles: list[str]
    note: str
    """The checks' figures, a failure's cause or a drain's reason."""


class History(Result):
    events: list[Event]


def add(report: Report, owner: str) -> None:
    """It needs the lock on the host's state."""
    release = Release.find(report.get("release"))
    note = report.get("note", "").partition("\n")[0]
    event = _event(release, now_as_text(), report.get("outcome", ""))
    event.update({"operator": owner.partition("/")[0], "rollout": report.get("rollout", "")})
    event["note"] = (release.redact(note) if release else note)[:LONGEST_NOTE]
    line = json.dumps({**event, "format": FORMAT}).encode()
    lines = _lines()
    if len(lines) >= KEPT_EVENTS:
        write_atomic(PATH, b"\n".join([*lines[1 - KEPT_EVENTS :], line]), 0o600)
        return
    # The line end comes first, so that a line which a crash cut short takes no other with it.
    with open(os.open(PATH, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as stream:
        stream.write(b"\n" + line)


def read() -> History:
    """A release from before the record began stands first, without a time."""
    lines, events = _lines(), []
    for line in lines:
        with contextlib.suppress(ValueError):
            events.append(json.loads(line))
    damaged = len(lines) - len(events)
    state = HostState.load()
    if not events and (current := Release.find(state.current)):
        events = [{**_event(current, "", "current"), "rollout": (state.landing or {}).get("rollout", "")}]
    return {"events": events, "warnings": [f"{PATH} has {damaged} damaged line(s)."] if damaged else []}


def _event(release: Release | None, time: str, outcome: str) -> Event:
    held = contents(HostState(), release)
    return {
        "time": time,
        "operator": "",
        "rollout": "",
        "outcome": outcome,
        "release": held["release"] or "",
        "engine": held["engine"] or "",
        "bundles": held["bundles"],
        "note": "",
    }


def _lines() -> list[bytes]:
    return [line for line in PATH.read_bytes().splitlines() if line] if PATH.exists() else []
