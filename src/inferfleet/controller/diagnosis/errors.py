"""Putting one process's lines together into errors: a traceback, its exception, and the rest of its message."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import IntEnum

from .frames import FRAME, is_import
from .rules import Rank, Rule
from .scan import FOLLOWING_LINES, Meaning
from .text import PREFIXES

# With a package or two capitals, so that "Loading: 5%" is none.
EXCEPTION = re.compile(r"((\w+\.)+_?[A-Z]\w+|_?[A-Z]+[a-z\d]+[A-Z]\w*|[A-Z]+Error|Exception)(: |:?\s*$)")
# The same at the end of a traceback that was joined into one line, by spaces or by a spelled-out line break.
JOINED_EXCEPTION = re.compile(r"(?:\s|\\n)((?:\w+\.)*[A-Z]\w*(?:Error|Exception)(?:: .*|\s*))$")
# A message that says nothing by itself.
GOES_ON = re.compile(rb"(:|validation errors? for \S+)\s*$")
QUIET = re.compile(rb"WARN|INFO|Warning: |\[W")
# Code raises these to steer itself, and often answers them with a clearer exception.
LOOKUP = re.compile(rb"\b(KeyError|StopIteration|queue\.Empty)\b")
TROUBLE = frozenset({"exception", "raised", "error", "native", "death", "preamble", "signal"})
KEPT_FRAMES = 200


class Weight(IntEnum):
    """How well an error can explain a failure, the best first."""

    REAL = 0
    FAINT = 1
    """A line that was only logged, a signal, or what a process sees when another one has failed."""
    WRAPPER = 2


@dataclass(frozen=True)
class Hit:
    rule: Rule
    rank: Rank
    line: bytes
    is_source: bool


@dataclass(eq=False)
class Error:
    number: int
    line: bytes
    weight: Weight
    events: frozenset[str] = frozenset()
    phase: str | None = None
    """As its own lines show it."""
    reached: str | None = None
    """The phase that the start had come to."""
    frames: list[bytes] = field(default_factory=list)
    source: bytes = b""
    """The code of the last frame."""
    details: list[tuple[bytes, frozenset[str]]] = field(default_factory=list)
    """The further lines of its message, each with its events."""
    hits: list[Hit] = field(default_factory=list)
    then: Error | None = None
    """The exception that was raised from it, or while handling it."""
    is_outlived: bool = False
    """Its process went on to another phase, or the server answered after it."""


@dataclass
class Traceback:
    """One whose exception is yet to come."""

    number: int
    last_line: bytes
    frames: list[bytes] = field(default_factory=list)
    source: bytes = b""
    hits: list[Hit] = field(default_factory=list)
    phase: str | None = None
    has_header: bool = False

    def add_frame(self, line: bytes, phase: str | None) -> None:
        self.phase = phase or ("importing" if self.frames and is_import(self.frames[-1], line) else self.phase)
        self.frames = [*self.frames[1 - KEPT_FRAMES :], line]
        self.source, self.hits = b"", []

    def is_indented(self, line: bytes) -> bool:
        column = self.frames[-1].find(b"File ") if self.frames else 0
        return column > 1 and line[column - 2 : column + 1] == b"   "

    def unprefixed(self, line: bytes) -> str:
        """The frames show how wide a prefix is that we do not know."""
        column = self.frames[-1].find(b"File ") if self.frames else 0
        return line[max(column - 2, 0) :].decode(errors="ignore")


@dataclass
class Process:
    traceback: Traceback | None = None
    errors: list[Error] = field(default_factory=list)
    """Those that it has not outlived."""
    last: Error | None = None
    takes_details: bool = False
    link: str | None = None
    """How the coming exception follows from the last: `caused` or `handling`."""
    is_ignoring: bool = False
    """Python has said that it ignores the coming exception."""
    dumped: Error | None = None
    """The signal whose stack Python is printing."""

    def read(self, number: int, line: bytes, meaning: Meaning, hit: Hit | None) -> Error | None:
        """The error that begins with this line, if one does."""
        events = meaning.events
        if self.traceback and number - self.traceback.number > FOLLOWING_LINES:
            self.traceback = None
        if "frame" in events and (joined := self._raise_joined(number, line, meaning, hit)):
            return joined
        if self._reads_frame(number, line, meaning, hit):
            return None
        if self._is_exception(line, events):
            is_expected = self.takes_details and self.last and not self.last.details and GOES_ON.search(self.last.line)
            if not (is_expected and self._adds_detail(number, line, events, hit)):
                return self._raise(number, line, meaning, hit)
        elif self._is_source(line, events, hit):
            traceback = self.traceback = self.traceback or Traceback(number, line)
            traceback.source, traceback.phase = traceback.source or line, meaning.phase or traceback.phase
            traceback.hits += [Hit(hit.rule, hit.rank, line, True)] if hit else []
        elif not self._adds_detail(number, line, events, hit) and (hit or not events.isdisjoint(TROUBLE)):
            return self._report(number, line, meaning, hit)
        return None

    def is_quiet(self, line: bytes, events: frozenset[str]) -> bool:
        """An exception's message may speak of a warning."""
        if "quiet" not in events or "native" in events:
            return False
        first = QUIET.search(line)
        return not (first and "raised" in events and EXCEPTION.match(_message(line[: first.start()])))

    def interrupt(self) -> None:
        """The traceback under way is no error."""
        self.traceback, self.link, self.takes_details, self.is_ignoring = None, None, False, False

    def unfinished(self) -> Error | None:
        """The log ends within a traceback."""
        cut = self.traceback
        if cut is None or self.is_ignoring or not (cut.frames or cut.hits or cut.has_header):
            return None
        weight = Weight.REAL if cut.hits else Weight.FAINT
        return Error(cut.number, cut.source or cut.last_line, weight, phase=cut.phase, frames=cut.frames, hits=cut.hits)

    def _reads_frame(self, number: int, line: bytes, meaning: Meaning, hit: Hit | None) -> bool:
        """Or another line that only gives a traceback its form."""
        events = meaning.events
        if "dumped" in events:
            # Such a stack has the innermost frame first.
            if self.dumped and len(self.dumped.frames) < KEPT_FRAMES:
                self.dumped.frames.insert(0, line)
                self.dumped.phase = self.dumped.phase or meaning.phase
        elif "thread" in events:
            self.dumped = self.last if self.last and not self.last.frames and b"Thread 0x" not in line else None
        elif "frame" in events:
            traceback = self.traceback = self.traceback or Traceback(number, line)
            traceback.add_frame(line, meaning.phase)
            traceback.number, traceback.last_line = number, line
            traceback.hits += [Hit(hit.rule, hit.rank, line, True)] if hit else []
        elif "traceback" in events and not hit and "raised" not in events:
            self.traceback = Traceback(number, line, has_header=True)
        elif "caused" in events or "handling" in events:
            self.link = "caused" if "caused" in events else "handling"
        elif "ignored" in events:
            self.is_ignoring = True
        else:
            return False
        self.takes_details = False
        return True

    def _is_exception(self, line: bytes, events: frozenset[str]) -> bool:
        if self.traceback is None and "raised" not in events:
            return False
        if self.traceback and self.traceback.is_indented(line):
            return False
        starts = [_message(line), *([self.traceback.unprefixed(line)] if self.traceback else [])]
        return any(map(EXCEPTION.match, starts)) or ("raised" in events and "source" not in events)

    def _is_source(self, line: bytes, events: frozenset[str], hit: Hit | None) -> bool:
        """A pasted log may have lost its indentation."""
        if "source" in events or self.traceback is None:
            return "source" in events and not self.takes_details
        follows_frame = self.traceback.frames and not self.traceback.source
        return self.traceback.is_indented(line) or bool(follows_frame and not hit and events <= {"error"})

    def _adds_detail(self, number: int, line: bytes, events: frozenset[str], hit: Hit | None) -> bool:
        last = self.last
        if not (last and self.takes_details and number - last.number <= FOLLOWING_LINES):
            return False
        if "death" in events or "signal" in events:
            return False
        last.details.append((line, events))
        last.hits += [hit] if hit else []
        return True

    def _raise(self, number: int, line: bytes, meaning: Meaning, hit: Hit | None) -> Error:
        earlier, link, is_ignored = self.last, self.link, self.is_ignoring
        error = self._begin(number, line, meaning, hit, Weight.REAL, self.traceback)
        self.interrupt()
        self.takes_details = error.weight is not Weight.WRAPPER
        if earlier and link:
            earlier.then = error
            if link == "handling" and error.weight is Weight.REAL and not earlier.hits and LOOKUP.search(earlier.line):
                earlier.weight = Weight.FAINT
        if is_ignored:
            error.weight = Weight.WRAPPER
        return error

    def _raise_joined(self, number: int, line: bytes, meaning: Meaning, hit: Hit | None) -> Error | None:
        """For a line that has frames, and then their exception."""
        text = line.decode(errors="ignore")
        frames = list(FRAME.finditer(text))
        ending = JOINED_EXCEPTION.search(text, frames[0].end()) if frames else None
        if ending is None:
            return None
        traceback = self.traceback = self.traceback or Traceback(number, line)
        for frame in (frame for frame in frames if frame.start() < ending.start()):
            traceback.add_frame(frame[0].encode(), meaning.phase)
        # The prefix says whose error it is.
        own = (text[: len(text) - len(PREFIXES.sub("", text))] + ending[1]).encode()
        return self._raise(number, own, meaning, hit)

    def _report(self, number: int, line: bytes, meaning: Meaning, hit: Hit | None) -> Error:
        """An error that is no Python exception."""
        is_real = hit is not None or "exception" in meaning.events
        traceback = self.traceback if is_real else None
        error = self._begin(number, line, meaning, hit, Weight.REAL if is_real else Weight.FAINT, traceback)
        self.takes_details = False
        if traceback:
            self.traceback = None
        return error

    def _begin(
        self, number: int, line: bytes, meaning: Meaning, hit: Hit | None, weight: Weight, traceback: Traceback | None
    ) -> Error:
        events = meaning.events
        if "signal" in events or ("consequence" in events and not (hit and hit.rank == "cause")):
            weight = Weight.FAINT
        elif ("death" in events or "preamble" in events) and "quoting" not in events:
            weight = Weight.WRAPPER if hit is None else weight if hit.rank == "cause" else Weight.FAINT
        error = self.last = Error(number, line, weight, events, meaning.phase, hits=[hit] if hit else [])
        if traceback:
            error.phase = traceback.phase or error.phase
            error.hits += traceback.hits
            # Those of a process that only passes the message on would mislead.
            if "quoting" not in events:
                error.frames, error.source = traceback.frames, traceback.source
        return error


def _message(line: bytes) -> str:
    return PREFIXES.sub("", line.decode(errors="ignore"))
