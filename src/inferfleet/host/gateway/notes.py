"""Who drained a host by hand, and why. While its note is there, each of a host's servers is kept in `state drain`."""

from __future__ import annotations

from typing import TypedDict

from ..base.records import RecordKind
from .control import Control

FILE = "drain-notes.json"


class Note(TypedDict):
    operator: str
    reason: str
    time: str


class Notes(TypedDict):
    hosts: dict[str, Note]


RECORD = RecordKind("notes on drains", Notes, defaults={"hosts": {}}, tables={"hosts": Note}, disposable=True)


def load(control: Control) -> dict[str, Note]:
    return (RECORD.load(control.folder / FILE) or Notes(hosts={}))["hosts"]


def put(control: Control, host: str, note: Note | None) -> None:
    others = {name: one for name, one in load(control).items() if name != host}
    RECORD.save(control.folder / FILE, {"hosts": {**others, host: note} if note else others})
