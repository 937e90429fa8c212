"""Sending files to a host's store in batches: few calls for many small files, and a large one resumes."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import BinaryIO, cast

from ...host.base.artifacts import Item, StoreResult, copy_bytes
from ...host.base.records import Json
from ..base.action import FleetAction
from . import cache
from .progress import Progress

PARCEL_BYTES = 256 << 20


@dataclass(frozen=True)
class Piece:
    item: Item
    source: Path
    offset: int
    length: int


def batches(pieces: Iterable[Piece], limit: int) -> Iterator[list[Piece]]:
    """Cut and group `pieces` so that each group but the last has `limit` bytes."""
    batch: list[Piece] = []
    space = limit
    for piece in pieces:
        while piece.length > space:
            yield [*batch, replace(piece, length=space)] if space else batch
            piece = replace(piece, offset=piece.offset + space, length=piece.length - space)
            batch, space = [], limit
        batch.append(piece)
        space -= piece.length
    if batch:
        yield batch


@dataclass(frozen=True)
class Transfer:
    """Sends files to one host, for one task."""

    host: str
    check_mode: bool
    call: Callable[[Json], StoreResult]
    """Runs the module inferfleet_artifact."""
    send: Callable[[Path], str]

    @classmethod
    def of(cls, action: FleetAction, task_vars: Json) -> Transfer:
        def call(arguments: Json) -> StoreResult:
            return cast(StoreResult, action.call_module(task_vars, arguments, "inferfleet_artifact"))

        return cls(task_vars["inventory_hostname"], bool(action._task.check_mode), call, action.send)

    def deliver(self, store: str, items: Sequence[Item], locate: Callable[[Item], Path]) -> tuple[bool, list[str]]:
        """Send what the host lacks; `locate` is asked only for those. Return whether it lacked any, and all paths."""
        distinct = list(dict.fromkeys(items))
        answer = self.call({"store": store, "files": [asdict(item) for item in distinct]})
        paths = dict(zip(distinct, answer["paths"], strict=True))
        lacking = [distinct[entry["index"]] for entry in answer["lacking"]]
        if lacking and not self.check_mode:
            sources = [locate(item) for item in lacking]
            sized = [replace(item, size=source.stat().st_size) for item, source in zip(lacking, sources, strict=True)]
            if sized == lacking:
                offsets = {index: entry["offset"] for index, entry in enumerate(answer["lacking"])}
            else:
                # Only with the sizes can the host check its free space and say where to resume.
                again = self.call({"store": store, "files": [asdict(item) for item in sized]})
                offsets = {entry["index"]: entry["offset"] for entry in again["lacking"]}
            self._send(store, [Piece(sized[i], sources[i], at, sized[i].size - at) for i, at in offsets.items()])
        return bool(lacking), [paths[item] for item in items]

    def _send(self, store: str, pieces: list[Piece]) -> None:
        total = sum(piece.item.size for piece in pieces)
        progress = Progress(f"Sending {store} to {self.host}", total, sum(piece.offset for piece in pieces))
        for batch in batches(pieces, PARCEL_BYTES):
            with tempfile.NamedTemporaryFile(dir=cache.scratch(), suffix=".parcel") as packed:
                for piece in batch:
                    with piece.source.open("rb") as source:
                        source.seek(piece.offset)
                        copy_bytes(source, cast(BinaryIO, packed), piece.length)
                packed.flush()
                remote = self.send(Path(packed.name))
            files = [{**asdict(piece.item), "offset": piece.offset, "length": piece.length} for piece in batch]
            self.call({"store": store, "files": files, "parcel": remote})
            progress.advance(sum(piece.length for piece in batch))
