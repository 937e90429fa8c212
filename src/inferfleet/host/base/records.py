"""JSON records that outlive a run, and are read by older and newer releases of inferfleet."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import fcntl
import json
import os
import time
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any, Collection, Dict, Generic, Iterator, Mapping, TypeVar, cast

from .errors import DamagedRecord, FleetError
from .files import make_directory, write_atomic

Json = Dict[str, Any]
"""Data of no fixed form. What has one is a TypedDict or a dataclass."""
FORMAT = 1
"""The version at which every kind of record begins."""
Shape = TypeVar("Shape")


@dataclass(frozen=True)
class RecordKind(Generic[Shape]):
    """One kind of record. Format 1's keys are frozen, since the start guards of the first release refuse any other."""

    name: str
    shape: type[Shape]
    """A dataclass, or a TypedDict."""
    version: int = FORMAT
    defaults: Mapping[str, object] = field(default_factory=dict)
    """For the keys that a stored TypedDict lacks. A dataclass has its own."""
    tables: Mapping[str, type] = field(default_factory=dict)
    """The keys that map names to entries, each with the shape of those."""
    disposable: bool = False
    """A damaged one counts as missing, since its reader can do without it or work it out again."""

    def load(self, path: Path) -> Shape | None:
        return self.load_if_whole(path) if self.disposable else self._load(path)

    def load_if_whole(self, path: Path) -> Shape | None:
        try:
            return self._load(path)
        except DamagedRecord:
            return None

    def _load(self, path: Path) -> Shape | None:
        stored = load_record(path, self.version, self.name)
        if stored is None:
            return None
        stored = {**copy.deepcopy(dict(self.defaults)), **stored}
        if missing := [key for key in _required(self.shape) if key not in stored]:
            raise DamagedRecord(
                f"{path} is damaged: the {self.name} lacks {', '.join(missing)}. Restore it from a backup."
            )
        return from_stored(self.shape, stored) if dataclasses.is_dataclass(self.shape) else cast(Shape, stored)

    def save(self, path: Path, record: Shape) -> None:
        """Update the record, and keep the keys that a later inferfleet has added to it."""
        is_new = self.disposable and self.load(path) is None
        stored, new = (None if is_new else load_record(path, self.version, self.name)) or {}, _as_json(record)
        for key, shape in self.tables.items():
            before = stored.get(key, {})
            new[key] = {name: {**_unknown(shape, before.get(name, {})), **entry} for name, entry in new[key].items()}
        save_record(path, {**_unknown(self.shape, stored), **new}, self.version)

    def replace(self, path: Path, record: Shape) -> None:
        """For a record of one event, such as a start: nothing that was known of the last one still holds."""
        save_record(path, _as_json(record), self.version)


def from_stored(shape: type[Shape], stored: Mapping[str, Any]) -> Shape:
    """A dataclass from its stored form, which may have keys that a later inferfleet added."""
    return shape(**{key: value for key, value in stored.items() if key in _keys(shape)})


def now_as_text() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())


def load_record(path: Path, version: int = FORMAT, name: str = "record") -> Json | None:
    """Return the record at `path`, or None if there is none. `version` is the newest that the caller reads."""
    try:
        record = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DamagedRecord(f"{path} is damaged ({error}). Restore it from a backup.") from error
    found = record.pop("format", None) if isinstance(record, dict) else None
    if type(found) is not int or found < FORMAT:
        raise DamagedRecord(f"{path} is damaged: the {name} has no format. Restore it from a backup.")
    if found > version:
        raise FleetError(
            f"{path} has format {found}, and this inferfleet reads the {name} up to format {version}. "
            "Use the newer inferfleet that wrote it."
        )
    return dict(record)


def save_record(path: Path, record: Mapping[str, object], version: int = FORMAT) -> None:
    write_atomic(path, json.dumps({**record, "format": version}, indent=1, sort_keys=True).encode(), 0o600)


def _keys(shape: type) -> Collection[str]:
    return getattr(shape, "__dataclass_fields__", None) or shape.__annotations__


def _required(shape: type) -> Collection[str]:
    if dataclasses.is_dataclass(shape):
        return [one.name for one in dataclasses.fields(shape) if one.default is one.default_factory is MISSING]
    return _keys(shape) if vars(shape)["__total__"] else ()


def _unknown(shape: type, stored: Mapping[str, object]) -> Json:
    return {key: value for key, value in stored.items() if key not in _keys(shape)}


def _as_json(record: Any) -> Json:
    return dict(record) if isinstance(record, dict) else dataclasses.asdict(record)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for, and hold, the lock on the record or folder at `path`."""
    make_directory(path.parent)
    # Private, because whoever can open a lock can hold it for ever.
    descriptor = os.open(path.with_name(f".{path.name}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
