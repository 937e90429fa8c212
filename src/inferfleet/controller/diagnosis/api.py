"""The findings of a log, the root cause first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypedDict

import re2

from . import text
from .rules import Rulebook
from .scan import scan
from .starts import Hit, Start, follow

UNKNOWN = "unknown"
UNKNOWN_FIX = (
    "Start from the first line of the evidence: later errors usually follow from it. "
    "Once you know the cause, a rule in diagnose_rules will name it next time."
)
TELLING_LINES = 6
# vLLM's wording is CUDA's unless a log shows otherwise.
USUAL_VENDOR = "nvidia"


class LogFinding(TypedDict):
    kind: str
    cause: str
    fix: str
    evidence: str


class Diagnosis(TypedDict):
    findings: list[LogFinding]
    ready: bool
    recovered: bool


def diagnose(log: bytes, book: Rulebook, vendor: str | None = None, deployment: str | None = None) -> Diagnosis:
    """Judges the last start that failed. `recovered` says whether a later one got ready, `ready` whether any did."""
    lines = list(scan(text.clean(log), book))
    vendor = vendor or next((meaning.vendor for _, _, meaning in lines if meaning.vendor), USUAL_VENDOR)
    failed, ready, recovered = None, False, False
    for start in follow(lines, vendor):
        ready |= start.ready
        recovered |= start.ready and failed is not None
        if start.failed:
            failed, recovered = start, False
    # Without a failure, there are only the warnings that the last start has yet to survive.
    findings = list(_findings(failed or start, book, deployment))
    return {"findings": findings, "ready": ready, "recovered": recovered}


def in_words(finding: LogFinding) -> list[str]:
    evidence = [f"    {line}" for line in finding["evidence"].splitlines()]
    return [f"{finding['kind']}: {finding['cause']}", f"  Fix: {finding['fix']}", "  Evidence:", *evidence]


def _findings(start: Start, book: Rulebook, deployment: str | None) -> Iterator[LogFinding]:
    values = {"vendor": start.vendor}
    for pattern, line in start.facts.items():
        values |= _groups([pattern], line.decode())
    values["deployment"] = f"serve_deployments.{deployment or values.get('unit', 'NAME')}"
    values["args"] = f"{values['deployment']}.args"
    causes, symptoms, warnings = (
        [hit for hit in start.hits.values() if hit.rank == rank] for rank in ("cause", "symptom", "warning")
    )
    seen_kinds = {hit.rule.kind for hit in symptoms}
    confirmed = [hit for hit in [*start.survived.values(), *warnings] if seen_kinds.intersection(hit.rule.explains)]
    # Healthy servers print warnings too, so one counts only if nothing better explains a failed start.
    suspects = [] if causes else warnings
    said: set[str] = set()
    for hit in causes + confirmed + symptoms + suspects:
        finding, matched = _describe(hit, values, book.signs.imitations.get(start.vendor))
        # Each process on the way up repeats a message, and in another place it may fit another rule.
        if said.isdisjoint({hit.rule.kind, matched}):
            yield finding
        said |= {hit.rule.kind, matched}
    if not causes and (start.exceptions or (start.failed and not said)):
        yield _unknown(start)


def _describe(hit: Hit, values: dict[str, str], imitation: str | None) -> tuple[LogFinding, str]:
    """The finding, and the words that the rule matched."""
    message = text.message_of(hit.line)
    cause, fix = hit.rule.render(values | _groups(hit.rule.match + hit.rule.extract, message))
    # A user's pattern may match in a prefix, which the message lacks.
    match = next(filter(None, (re2.search(pattern, message) for pattern in hit.rule.match)), None)
    evidence = text.excerpt(message, match.start() if match else 0)
    if imitation and re2.search("(?i)cuda|nvidia|nvml", evidence):
        fix = f"{fix} {imitation}"
    return {"kind": hit.rule.kind, "cause": cause, "fix": fix, "evidence": evidence}, match[0] if match else message


def _groups(patterns: Iterable[str], message: str) -> dict[str, str]:
    matches = filter(None, (re2.search(pattern, message) for pattern in patterns))
    return {name: text.excerpt(value) for match in matches for name, value in match.groupdict().items() if value}


def _unknown(start: Start) -> LogFinding:
    """The first exceptions, each with its place. Failing those, whatever was logged as an error."""
    lines = [line for pair in start.exceptions for line in pair if line] or start.errors
    shown = [message for message in dict.fromkeys(map(text.message_of, lines)) if message][: TELLING_LINES - 1]
    shown += map(text.message_of, start.deaths[:1])
    evidence = "\n".join(map(text.excerpt, shown))
    cause = f"No rule knows this failure: {evidence.splitlines()[0]}" if evidence else "No rule knows this failure."
    return {"kind": UNKNOWN, "cause": cause, "fix": UNKNOWN_FIX, "evidence": evidence}
