"""Following a log through each start of a server, and noting what that start did not survive."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .errors import TROUBLE, Error, Hit, Process, Weight
from .rules import Lines, Rule
from .scan import FOLLOWING_LINES, Meaning

NEAR_LINES = 200
KEPT_ERRORS = 200
UNTROUBLED = frozenset({"quiet", "ready", "answered", "refused", "warmed_up", "begun"})
IN_TRACEBACK = frozenset({"frame", "source", "raised"})
PROCESS = re.compile(rb"pid=\d+(?:, ip=[\w.:]+)?\)|\[rank\d+\]")
PREFIX_BYTES = 200


@dataclass
class Start:
    vendor: str
    errors: list[Error] = field(default_factory=list)
    """In the log's order."""
    answered: list[Error] = field(default_factory=list)
    """The latest of those after which the server still answered."""
    warnings: dict[int, Hit] = field(default_factory=dict)
    """For each rule its first line."""
    survived: dict[int, Hit] = field(default_factory=dict)
    """Warnings after which the engine warmed up, or the server got ready or answered."""
    facts: dict[str, bytes] = field(default_factory=dict)
    phase: str | None = None
    ready: bool = False
    died: bool = False
    stopping: bool = False
    stopped_by_systemd: bool = False
    processes: defaultdict[bytes, Process] = field(default_factory=lambda: defaultdict(Process))
    counts: Counter[Weight] = field(default_factory=Counter)
    last_seen: dict[str, int] = field(default_factory=dict)
    last_trouble: int = -NEAR_LINES

    @property
    def failed(self) -> bool:
        return bool(self.errors) or any(map(_has_cause, self.answered))

    def read(self, number: int, line: bytes, meaning: Meaning) -> None:
        for pattern in meaning.landmarks:
            self.last_seen[pattern] = number
        events = meaning.events
        if meaning.harmless and any(map(self._is_for_vendor, meaning.harmless)):
            if "raised" in events:
                self._process(line).interrupt()
            return
        for pattern in meaning.facts:
            self.facts[pattern] = line
        if events:
            self._follow(events)
        if meaning.rules or meaning.phase or not events <= UNTROUBLED:
            self.last_trouble = number
        # Most lines of a long log end here.
        if number - self.last_trouble <= FOLLOWING_LINES:
            self._examine(number, line, meaning)

    def close(self) -> Start:
        for error in filter(None, map(Process.unfinished, self.processes.values())):
            self._note(error)
        return self

    def _examine(self, number: int, line: bytes, meaning: Meaning) -> None:
        events, process = meaning.events, self._process(line)
        is_quiet = process.is_quiet(line, events)
        own_phase = meaning.phase or (process.traceback.phase if process.traceback else None)
        phase = self.phase if self.phase == "serving" else own_phase or self.phase
        rule = next((rule for rule in meaning.rules if self._fits(rule, number, phase)), None)
        hit = Hit(rule, "warning" if is_quiet else rule.rank, line, False) if rule else None
        if hit and hit.rank == "warning":
            self.warnings.setdefault(id(rule), hit)
        elif "stopping" in events and "death" not in events:
            self._stop(process)
        elif is_quiet or (not hit and not events.isdisjoint(UNTROUBLED - {"quiet"})):
            process.takes_details = False
        elif error := process.read(number, line, meaning, hit):
            self._note(error)
        if "stopping" in events:
            self.stopping = True
        is_plain = process.traceback is None and events.isdisjoint(TROUBLE)
        if meaning.phase and (is_quiet or is_plain) and not hit and events.isdisjoint(IN_TRACEBACK):
            self._reach(meaning.phase, process)

    def _process(self, line: bytes) -> Process:
        return self.processes[b"".join(PROCESS.findall(line, 0, PREFIX_BYTES))]

    def _follow(self, events: frozenset[str]) -> None:
        if "ready" in events:
            self._forget_errors()
            for process in self.processes.values():
                process.interrupt()
            self.stopping = self.stopped_by_systemd = False
            self._serve()
        elif "answered" in events and not self.died:
            # Such an error concerned one request. If that was the client's fault, it cannot explain a later end.
            if self.errors:
                kept = [error for error in self.errors if "refused" not in events or _has_cause(error)]
                for error in kept:
                    error.is_outlived = True
                self.answered = [*filter(_has_cause, self.answered), *kept][-KEPT_ERRORS:]
                self._forget_errors()
            self._serve()
        elif "warmed_up" in events:
            self._outlive_warnings()
        elif "stop_job" in events:
            self.stopping = self.stopped_by_systemd = True

    def _serve(self) -> None:
        self.ready, self.phase = True, "serving"
        if self.warnings:
            self._outlive_warnings()

    def _outlive_warnings(self) -> None:
        self.survived, self.warnings = self.warnings | self.survived, {}

    def _forget_errors(self) -> None:
        self.errors.clear()
        self.counts.clear()
        for process in self.processes.values():
            process.errors.clear()

    def _reach(self, phase: str, process: Process) -> None:
        # A ready server may still compile, or load an adapter.
        if self.phase != "serving":
            self.phase = phase
        if not self.died:
            for error in process.errors:
                error.is_outlived |= phase != (error.phase or error.reached)
            process.errors = [error for error in process.errors if not error.is_outlived]
        process.takes_details = False

    def _stop(self, process: Process) -> None:
        """The exceptions that lead up to an interrupt are a part of it."""
        interrupted = process.last if process.link else None
        while interrupted and interrupted in self.errors and interrupted.weight is not Weight.REAL:
            self.errors.remove(interrupted)
            interrupted = next((error for error in self.errors if error.then is interrupted), None)
        process.interrupt()

    def _note(self, error: Error) -> None:
        error.reached = None if self.stopping and self.ready else self.phase
        if self.stopping and not self._outweighs_stop(error):
            return
        self.died |= "death" in error.events or "signal" in error.events
        self.counts[error.weight] += 1
        if self.counts[error.weight] <= KEPT_ERRORS:
            self.errors.append(error)
            self._process(error.line).errors.append(error)

    def _outweighs_stop(self, error: Error) -> bool:
        """A process that fails to start interrupts its workers first, and a log may go on with the next start."""
        if error.weight is not Weight.REAL:
            return False
        is_starting = not self.ready or error.phase not in (None, "serving")
        return _has_cause(error) or (is_starting and not self.stopped_by_systemd)

    def _is_for_vendor(self, lines: Lines) -> bool:
        return not lines.vendors or self.vendor in lines.vendors

    def _fits(self, rule: Rule, number: int, phase: str | None) -> bool:
        seen = (self.last_seen[pattern] for pattern in rule.near if pattern in self.last_seen)
        is_near = not rule.near or any(number - earlier <= NEAR_LINES for earlier in seen)
        return is_near and rule.phase in (None, phase) and self._is_for_vendor(rule)


def follow(lines: Iterable[tuple[int, bytes, Meaning]], vendor: str) -> Iterator[Start]:
    start = Start(vendor)
    for number, line, meaning in lines:
        events = meaning.events
        # A log without systemd's lines shows a restart only by these.
        if ("begun" in events and (start.died or start.ready)) or ("ready" in events and start.died):
            yield start.close()
            start = Start(vendor)
        start.read(number, line, meaning)
        if "ended" in events:
            yield start.close()
            start = Start(vendor)
    yield start.close()


def _has_cause(error: Error) -> bool:
    return any(hit.rank == "cause" for hit in error.hits)
