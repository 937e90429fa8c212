"""The table that ends a run."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ...host.base.records import Json
from ...host.gateway.api import OperatorDrain
from ...host.status.contents import Contents, hardware
from ...host.status.survey import Survey
from ..rollout.progress import outcome_of
from ..rollout.transitions import advance, begin
from . import wording
from .wording import cards_in_words, condition, findings_of

HEADINGS = ("HOST", "CARDS", "DRIVER", "ENGINE", "BUNDLES", "MODEL", "STATE")
LONGEST_CELL = 32
LONGEST_CAUSE = 400
UNGROUPED_ROWS = 20
INDENT = "    "
# Where a host was when it was lost, by its last mark in rollout_outcome.
STAGES = {
    "": "Not surveyed, and unchanged.",
    "staging": "Lost while staging, and unchanged.",
    "switching": "Lost during its switch, and may be drained.",
}


class Weight(IntEnum):
    FINE = 0
    CHANGED = 1
    FAILED = 2


@dataclass
class Events:
    """What a host's variables don't tell."""

    contents: Contents | None = None
    """From the last step of a switch."""
    failure: str = ""
    """The message of the failure that took the host out of the run."""
    unreachable: bool = False
    blames_gateways: bool = False
    """The failure was a gateway's."""
    drain: OperatorDrain | None = None


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    remark: str
    weight: Weight


def row(host: str, variables: Json, events: Events, *, dry: bool) -> Row:
    found = variables.get("verify_survey") or variables.get("rollout_survey")
    survey: Survey | None = found if found and "contents" in found else None
    held = _contents(variables, survey, events)
    state, remark, weight = _verdict(variables, survey, events, dry)
    if survey and weight is not Weight.FAILED:
        remark = " ".join(filter(None, [*_set_aside(variables, events), *_waiting(variables, survey, state), remark]))
    cells = (
        cards_in_words(held.get("vendor"), held.get("cards", ())),
        held.get("driver"),
        held.get("engine"),
        _listed(held.get("bundles", ())),
        _listed(held.get("models", ())),
    )
    blank = "-" if survey else "?"
    return Row((host, *(_clipped(cell or blank, LONGEST_CELL) for cell in cells), state), _brief(remark), weight)


def gateway_row(name: str, events: Events) -> Row:
    state = "unreachable" if events.unreachable else "failed"
    return Row((name, *"-----", state), _brief(events.failure.removeprefix("Task failed: ")), Weight.FAILED)


def table(rows: Sequence[Row], columns: int) -> Iterator[tuple[str, Weight | None]]:
    """The lines. Failed hosts come last, where a long table leaves them on the screen."""
    ordered = sorted(rows, key=lambda row: row.weight)
    shown = list(_grouped(ordered)) if len(rows) > UNGROUPED_ROWS else ordered
    heading, *texts = wording.columns([HEADINGS, *(row.cells for row in shown)])
    yield heading.rstrip(), None
    for row, text in zip(shown, texts, strict=True):
        if wording.width(text + row.remark) <= columns:
            yield (text + row.remark).rstrip(), row.weight
            continue
        yield text.rstrip(), row.weight
        # Whole paths can be copied.
        for part in textwrap.wrap(row.remark, columns - len(INDENT), break_long_words=False, break_on_hyphens=False):
            yield INDENT + part, row.weight
    counts = Counter(row.cells[-1] for row in ordered)
    yield "", None
    yield ", ".join(f"{count} {state}" for state, count in counts.items()), None


def _grouped(rows: Sequence[Row]) -> Iterator[Row]:
    """One for all hosts that are alike. Failed ones are all named."""
    alike: dict[Row, list[str]] = {}
    for one in rows:
        alike.setdefault(Row(one.cells[1:], one.remark, one.weight), []).append(one.cells[0])
    for one, hosts in alike.items():
        named = f"On {', '.join(hosts)}." if one.weight is Weight.FAILED and len(hosts) > 1 else ""
        yield Row((wording.some_of(hosts, 1), *one.cells), f"{one.remark} {named}".strip(), one.weight)


def _set_aside(variables: Json, events: Events) -> Iterator[str]:
    if events.drain and (note := events.drain.get("note")):
        yield f"Drained by {note['operator']} since {note['time']}{': ' + note['reason'] if note['reason'] else ''}."
    elif events.drain:
        yield "Drained on the gateway."
    if stopped := variables.get("inferfleet_desired", {}).get("serve", {}).get("stopped"):
        yield f"Stopped: {', '.join(stopped)}."


def _contents(variables: Json, survey: Survey | None, events: Events) -> Contents:
    """Each source is newer or surer than the one before it."""
    found = variables.get("accelerator_facts")
    held: Contents = {"vendor": found["vendor"], "cards": [""] * found["card_count"]} if found else {}
    held.update(survey["contents"] if survey else {})
    held.update(events.contents or {})
    return held | hardware(variables["driver_runtime"]["record"]) if "driver_runtime" in variables else held


def cause(variables: Json, events: Events) -> str:
    """All of it, for a host that failed."""
    outcome = outcome_of(variables)
    return (
        f"{outcome['state']}: {outcome['cause']}"
        if "cause" in outcome
        else events.failure.removeprefix("Task failed: ")
    )


def _verdict(variables: Json, survey: Survey | None, events: Events, dry: bool) -> tuple[str, str, Weight]:
    failure = "" if events.blames_gateways else events.failure
    # A sound host may yet fail as a gateway.
    if survey and "verify_survey" in variables and (survey["findings"] or not failure):
        texts = [f"{finding['subject']}: {finding['cause']}" for finding in findings_of(survey)]
        more = f" (and {len(texts) - 1} more)" if len(texts) > 1 else ""
        return condition(survey), _brief(texts[0]) + more if texts else "", Weight.FAILED if texts else Weight.FINE
    outcome = outcome_of(variables)
    state = outcome.get("state", "")
    ending = advance({**begin(), **outcome}, {"kind": "unreachable"}) if events.unreachable else outcome
    if "cause" in outcome:
        return ending["state"], outcome["cause"], Weight.FAILED
    if events.unreachable:
        stage = STAGES.get(state, "") if "inference" in variables["group_names"] else ""
        return "unreachable", f"{stage} {events.failure.removeprefix('Task failed: ')}".lstrip(), Weight.FAILED
    if failure or state in ("staging", "switching"):
        return "failed", failure or f"The run stopped while this host was {state}.", Weight.FAILED
    if survey and survey.get("findings") and "rollout_outcome" not in variables:
        return "skipped", "The run stopped before this host's change.", Weight.CHANGED
    if not state:
        return "skipped", "The run did not get to this host.", Weight.CHANGED
    if dry and state == "staged":
        return "would change", "", Weight.CHANGED
    return state, outcome.get("note", ""), Weight.FINE if state in ("unchanged", "away") else Weight.CHANGED


def _waiting(variables: Json, survey: Survey, state: str) -> Iterator[str]:
    """What a newer inferfleet has yet to bring to a sound host."""
    surveyed = [name for name, server in survey["servers"].items() if server.get("waiting")]
    is_switched = state in ("updated", "undone", "removed", "restarted")
    if names := variables.get("rollout_proof", {}).get("waiting") if is_switched else surveyed:
        yield f"inferfleet's change to the unit of {', '.join(names)} is waiting for its next restart."
    if survey.get("code_changed") and "verify_survey" in variables:
        yield "site.yml will update inferfleet's own files here, with no restart."


def _listed(names: Sequence[str]) -> str:
    whole = ",".join(names)
    if len(whole) <= LONGEST_CELL or len(names) == 1:
        return whole
    more = f" +{len(names) - 1}"
    return _clipped(names[0], LONGEST_CELL - len(more)) + more


def _brief(message: str) -> str:
    """Its first line, and the next if that one only introduces it. The failed task has shown the rest."""
    lines = [line for line in message.splitlines() if line.strip()]
    return _clipped(" ".join(lines[: 2 if lines and lines[0].endswith(":") else 1]), LONGEST_CAUSE)


def _clipped(text: str, length: int) -> str:
    text = wording.printable(" ".join(text.split()))
    return text if len(text) <= length else f"{text[: length - 3]}..."
