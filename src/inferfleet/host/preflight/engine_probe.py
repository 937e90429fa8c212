"""Run and cache the staged engine's probe."""

from __future__ import annotations

import inspect
from pathlib import Path

from ..base.errors import FleetError
from ..base.files import make_directory, sha256_json
from ..base.records import RecordKind
from ..engine.api import runtime_of
from ..engine.runtime import EngineRecord
from ..sandbox import probes
from ..sandbox.content import Changes
from . import probe
from .case import Answer, Case

ANSWER = RecordKind("preflight answer", Answer, disposable=True)
KEPT_ANSWERS = 64
IDLE_SHARE = 0.05
OUTPUT_SHOWN = 300


def ask(case: Case, changes: Changes, seconds: int, engine: EngineRecord | None = None) -> Answer:
    """Always in a private view, patches or none: it has no network, drops all writes, and ends all processes."""
    vendor = case.vendor
    device_module = f"{vendor.torch_plugin or 'torch'}.{vendor.torch_device}"
    outcome = runtime_of(engine or {}).probe(
        engine or {},
        probe,
        case.service,
        changes,
        seconds,
        command=case.command,
        model=str(case.model),
        spared=[device_module] if _cards_are_in_use(case) else [],
        cuda_driver=vendor.cuda_driver,
    )
    answer: Answer | None = probes.answer_in(outcome)
    if answer is not None:
        return answer
    if outcome.status is None:
        raise FleetError(f"it gave no answer in {seconds} s (preflight_timeout)")
    raise FleetError(f"it ended with status {outcome.status}. {outcome.stderr[-OUTPUT_SHOWN:]}")


def _cards_are_in_use(case: Case) -> bool:
    return any(
        card.memory_used_mib is None or card.memory_used_mib > IDLE_SHARE * (card.memory_total_mib or 0)
        for card in case.cards
    )


class Cache:
    def __init__(self, folder: Path, *, read_only: bool) -> None:
        self._folder, self._read_only = folder, read_only

    def key(self, case: Case, stamps: object) -> str:
        """`stamps` stand for the engine, the patches, the driver and the model."""
        return sha256_json([stamps, vars(case.service), case.command, inspect.getsource(probe)])

    def get(self, key: str) -> Answer | None:
        try:
            return ANSWER.load(self._folder / key)
        except FleetError:
            # A damaged answer is asked for again, and replaced.
            return None

    def put(self, key: str, answer: Answer) -> None:
        if self._read_only:
            return
        make_directory(self._folder, 0o700)
        ANSWER.replace(self._folder / key, answer)
        for old in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-KEPT_ANSWERS]:
            old.unlink(missing_ok=True)
