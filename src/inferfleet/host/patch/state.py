"""What the host remembers about its patched files."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Sequence

from ..base.errors import FleetError
from ..base.records import Json, load_record, save_record
from .entries import Entry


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


@dataclass
class State:
    switch: str = ""
    """Names the switch that wrote this state. Saving the state is what commits that switch."""
    request: str = ""
    """The hash of the request that was applied."""
    installs: dict[Path, InstallRecord] = field(default_factory=dict)
    files: dict[Path, Managed] = field(default_factory=dict)
    services: list[Json] = field(default_factory=list)
    """Each service, and where it must find each package."""
    served: list[str] = field(default_factory=list)
    """The roots that services load files from."""
    parked: list[str] = field(default_factory=list)
    """The roots of other releases, or outside a command's scope. They are neither checked nor changed."""
    libraries: dict[str, bool] = field(default_factory=dict)
    """The served libraries, and whether each is required."""
    history: list[Json] = field(default_factory=list)
    """The latest plans, newest first, with what each needs from the store."""
    saved_ns: int = field(default=0, compare=False)
    """When it was saved, by the file system's clock."""

    @classmethod
    def load(cls, state_dir: Path) -> State:
        path = state_dir / "state.json"
        try:
            return cls._read(path)
        except (TypeError, ValueError, AttributeError) as error:
            raise FleetError(
                f"{path} is not as this inferfleet writes it ({error}). "
                "Use the inferfleet that wrote it, or restore it from a backup."
            ) from error

    @classmethod
    def _read(cls, source: Path) -> State:
        record = load_record(source) or {}
        installs = {Path(root): InstallRecord(**known) for root, known in record.pop("installs", {}).items()}
        files = {
            Path(path): Managed(Path(root), entry_from(original), entry_from(applied))
            for path, (root, original, applied) in record.pop("files", {}).items()
        }
        record["saved_ns"] = source.stat().st_mtime_ns if record else 0
        return cls(installs=installs, files=files, **record)

    def save(self, state_dir: Path) -> None:
        installs = {str(root): dataclasses.asdict(known) for root, known in self.installs.items()}
        files = {str(path): [str(file.root), file.original, file.applied] for path, file in self.files.items()}
        record = {**vars(self), "installs": installs, "files": files}
        del record["saved_ns"]
        save_record(state_dir / "state.json", record)

    def active_files(self) -> dict[Path, Managed]:
        return {path: file for path, file in self.files.items() if str(file.root) not in self.parked}


def entry_from(fields: Sequence[Any] | None) -> Entry | None:
    return Entry(*fields) if fields else None
