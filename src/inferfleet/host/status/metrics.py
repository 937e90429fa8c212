"""The host's release, drift and last probes, as a file for node_exporter's textfile collector."""

from __future__ import annotations

import os
import time
from collections import Counter
from pathlib import Path
from typing import Mapping, Sequence, Tuple, TypedDict

from ..base import layout
from ..base.files import write_atomic
from ..base.records import RecordKind, locked
from ..serve import paths
from ..serve.release import Release
from ..serve.state import HostState
from ..serve.watchdog import HealthSample
from .contents import contents

RECORD = layout.STATE / "metrics.json"
FILE_NAME = "inferfleet.prom"
Sample = Tuple[Mapping[str, str], float]


class Drift(TypedDict, total=False):
    revision: int
    tried_at: float
    checked_at: float
    kinds: dict[str, int]


class Export(TypedDict):
    path: str
    drift: Drift


EXPORT = RecordKind("metrics' state", Export, defaults={"drift": {}}, disposable=True)


def export(folder: Path, looks: Mapping[str, HealthSample], drift_seconds: int) -> None:
    state = HostState.load()
    release = state.installed_release()
    if release is None:
        return
    path = folder / FILE_NAME
    last = EXPORT.load(RECORD)
    drift = last["drift"] if last else {}
    # What was found before a switch says nothing of the host after it.
    if drift.get("revision") != state.revision:
        drift = {}
    # A clock that was set back must not put the next look off.
    if not state.is_being_switched and not 0 <= time.time() - drift.get("tried_at", 0) < drift_seconds:
        # Written first, so that a look which hangs neither hides the probes nor is repeated in every round.
        drift = {**drift, "revision": state.revision, "tried_at": time.time()}
        _publish(path, render(state, release, looks, drift, drift_seconds), drift)
        kinds = _look_for_drift(state, release)
        if HostState.load().revision != state.revision:
            return
        drift = {**drift, "kinds": kinds, "checked_at": time.time()}
    _publish(path, render(state, release, looks, drift, drift_seconds), drift)


def withdraw() -> None:
    """Remove the file, which node_exporter would otherwise serve for ever."""
    with locked(RECORD):
        if record := EXPORT.load(RECORD):
            Path(record["path"]).unlink(missing_ok=True)
            RECORD.unlink()


def render(
    state: HostState, release: Release, looks: Mapping[str, HealthSample], drift: Drift, drift_seconds: int
) -> str:
    held = contents(state, release)
    labels = {name: str(held.get(name) or "") for name in ("release", "vendor", "driver", "engine")}
    servers = [({"deployment": name}, sample) for name, sample in looks.items()]
    probed = [(label, sample) for label, sample in servers if sample.probed_at]
    gauges: list[tuple[str, str, Sequence[Sample]]] = [
        ("release_info", "The installed release.", [({**labels, "bundles": ",".join(held["bundles"])}, 1)]),
        ("export_timestamp_seconds", "When this file was written.", [({}, time.time())]),
        ("switching", "Whether a run is switching the host.", [({}, state.is_being_switched)]),
        (
            "switch_unfinished",
            "Whether a switch failed or was interrupted, which may have left the host drained.",
            [({}, bool(state.switch) and not state.is_being_switched)],
        ),
        ("drift_interval_seconds", "How often drift is looked for.", [({}, drift_seconds)]),
        (
            "drift_timestamp_seconds",
            "When the last look for drift ended, or 0 if none has since the last switch.",
            [({}, drift.get("checked_at", 0))],
        ),
        (
            "drift_findings",
            "How many things on the disk differ from the installed release.",
            [({}, sum(drift["kinds"].values()))] if "kinds" in drift else [],
        ),
        (
            "drift_findings_by_kind",
            "The same count, for each kind of finding that there is.",
            [({"kind": kind}, count) for kind, count in sorted(drift.get("kinds", {}).items())],
        ),
        ("server_running", "Whether the unit is active.", [(label, sample.running) for label, sample in servers]),
        ("server_loading", "Whether it has yet to answer.", [(label, sample.loading) for label, sample in servers]),
        ("probe_success", "Whether the last probe passed.", [(label, sample.answered) for label, sample in servers]),
        ("probe_duration_seconds", "How long it took.", [(label, sample.probe_seconds) for label, sample in probed]),
        ("probe_timestamp_seconds", "When it ended.", [(label, sample.probed_at or 0) for label, sample in probed]),
    ]
    return "".join(_gauge(f"inferfleet_{name}", meaning, samples) for name, meaning, samples in gauges if samples)


def _look_for_drift(state: HostState, release: Release) -> dict[str, int]:
    # Most rounds get by without compiling all that this imports.
    from .survey import disk_findings

    os.nice(10)
    return dict(Counter(finding.kind for finding in disk_findings(state, release)))


def _publish(path: Path, text: str, drift: Drift) -> None:
    with locked(RECORD):
        # A removal may have overtaken this round.
        if not paths.WATCHDOG_SERVICE.exists():
            return
        before, record = EXPORT.load(RECORD), Export(path=str(path), drift=drift)
        if before and before["path"] != record["path"]:
            Path(before["path"]).unlink(missing_ok=True)
        if record != before:
            EXPORT.save(RECORD, record)
        write_atomic(path, text.encode(errors="replace"))


def _gauge(name: str, meaning: str, samples: Sequence[Sample]) -> str:
    lines = [f"# HELP {name} {meaning}", f"# TYPE {name} gauge"]
    for labels, value in samples:
        pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items())
        lines.append(f"{name}{{{pairs}}} {round(value, 3)}" if pairs else f"{name} {round(value, 3)}")
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
