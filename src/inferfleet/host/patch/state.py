"""What the host remembers about its patched files."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypedDict, cast

from ..base.errors import DamagedRecord, FleetError
from ..base.records import RecordKind, from_stored
from ..sandbox.scope import StoredService
from .entries import Entry, StoredEntry


class Managed(NamedTuple):
    root: Path
    """The install, added package or declared folder that the path belongs to."""
    original: Entry | None
    applied: Entry | None


@dataclass(frozen=True)
class InstallRecord:
    """An install, as it was at the last switch."""

    package: str
    version: str | None
    metadata: str | None
    identity: str
    served: bool
    patched: bool
    wheel: str | None = None
    """The hash of the RECORD of the wheel that its originals come from."""
    hand_patched: dict[str, str] | None = None
    """The originals that differ from RECORD, as `originals.fingerprint` gives them. None until it is patched."""


class ServicePackages(TypedDict):
    """A service, and where it must find each package."""

    service: StoredService
    packages: dict[str, str]


class PlanRecord(TypedDict):
    """A plan's hash, and the blobs and script effects that it needs from the store."""

    plan: str
    needs: list[str]


class StoredState(TypedDict, total=False):
    """A `State`, in state.json. A missing key takes the default that it has there."""

    switch: str
    request: str
    installs: dict[str, dict[str, object]]
    files: dict[str, tuple[str, StoredEntry, StoredEntry]]
    services: list[ServicePackages]
    served: list[str]
    parked: list[str]
    libraries: dict[str, bool]
    history: list[PlanRecord]


STATE_FILE = "state.json"
STATE_RECORD = RecordKind("patch state", StoredState, tables={"installs": InstallRecord})
STAGED_RECORD = RecordKind("staged plan", PlanRecord, defaults={"plan": "", "needs": []}, disposable=True)


@dataclass
class State:
    switch: str = ""
    """Names the switch that wrote this state. Saving the state is what commits that switch."""
    request: str = ""
    """The hash of the request that was applied."""
    installs: dict[Path, InstallRecord] = field(default_factory=dict)
    files: dict[Path, Managed] = field(default_factory=dict)
    services: list[ServicePackages] = field(default_factory=list)
    served: list[str] = field(default_factory=list)
    """The roots that services load files from."""
    parked: list[str] = field(default_factory=list)
    """The roots of other releases, or outside a command's scope. They are neither checked nor changed."""
    libraries: dict[str, bool] = field(default_factory=dict)
    """The served libraries, and whether each is required."""
    history: list[PlanRecord] = field(default_factory=list)
    """The latest plans, newest first."""
    saved_ns: int = field(default=0, compare=False)
    """When it was saved, by the file system's clock."""

    @classmethod
    def load(cls, state_dir: Path) -> State:
        path = state_dir / STATE_FILE
        try:
            return cls._read(path)
        except DamagedRecord as error:
            raise DamagedRecord(f"{path} is damaged. {way_out(state_dir)}.") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise FleetError(
                f"{path} is not as this inferfleet writes it ({error}). "
                "Use the inferfleet that wrote it, or restore it from a backup."
            ) from error

    @classmethod
    def _read(cls, source: Path) -> State:
        record = STATE_RECORD.load(source) or {}
        installs = {Path(root): from_stored(InstallRecord, known) for root, known in record.get("installs", {}).items()}
        files = {
            Path(path): Managed(Path(root), entry_from(original), entry_from(applied))
            for path, (root, original, applied) in record.get("files", {}).items()
        }
        saved_ns = source.stat().st_mtime_ns if record else 0
        return from_stored(cls, {**record, "installs": installs, "files": files, "saved_ns": saved_ns})

    def save(self, state_dir: Path) -> None:
        installs = {str(root): dataclasses.asdict(known) for root, known in self.installs.items()}
        files = {str(path): (str(file.root), file.original, file.applied) for path, file in self.files.items()}
        record = {**vars(self), "installs": installs, "files": files}
        del record["saved_ns"]
        STATE_RECORD.save(state_dir / STATE_FILE, cast(StoredState, record))

    def active_files(self) -> dict[Path, Managed]:
        return {path: file for path, file in self.files.items() if str(file.root) not in self.parked}


def way_out(state_dir: Path) -> str:
    """For a state that is lost or damaged."""
    return (
        f"Restore it from a backup. Or reinstall the patched packages, move {state_dir} aside, and run site.yml, "
        "which takes the files that it finds for the originals"
    )


def refuse_unknown_keys(state_dir: Path) -> None:
    """Before the state is emptied: what a later inferfleet has recorded there, only that one can undo."""
    path = state_dir / STATE_FILE
    record = STATE_RECORD.load(path) or {}
    in_installs = {key for known in record.get("installs", {}).values() for key in known}
    if unknown := (set(record) - set(StoredState.__annotations__)) | (in_installs - set(InstallRecord.__annotations__)):
        raise FleetError(
            f"{path} has keys that this inferfleet cannot revert: {', '.join(sorted(unknown))}. "
            "Use the inferfleet that wrote it, or restore it from a backup."
        )


def entry_from(fields: StoredEntry) -> Entry | None:
    return Entry(*fields) if fields else None
