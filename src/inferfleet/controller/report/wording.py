"""The words that the closing table and the report share."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from ...host.base.errors import FindingFields
from ...host.serve.live import LEFT_ALONE
from ...host.status.survey import Survey
from .shapes import HostCondition


def condition(survey: Survey) -> HostCondition:
    """The worst that a survey found, in a word or two."""
    kinds = {finding["kind"] for finding in survey["findings"]}
    if survey["switch"]:
        return "switching" if survey["switch"]["held"] else "drained"
    if not survey["installed"] and "record" not in kinds:
        return "no release"
    if not all(server["answering"] for server in survey["servers"].values()):
        return "down"
    if kinds - {"release"}:
        return "drifted"
    return "outdated" if kinds else "ok"


def findings_of(survey: Survey) -> list[FindingFields]:
    """Those that explain its `condition` come first."""
    urgency = {"switch": 0, "patch_state": 0, "release": 4}
    urgency |= dict.fromkeys(["server", LEFT_ALONE], 1 if condition(survey) == "down" else 3)
    return sorted(survey["findings"], key=lambda finding: urgency.get(finding["kind"], 2))


def cards_in_words(vendor: str | None, models: Sequence[str]) -> str:
    vendor = vendor or ""
    # Some tools begin a card's name with its maker's.
    names = (model if vendor in model.lower() else f"{vendor} {model}".strip() for model in models)
    return ", ".join(f"{count}x {name}" for name, count in Counter(names).items()) or vendor


def printable(text: str) -> str:
    """A host's text must not steer the terminal."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text).expandtabs()
    return "".join(character if character.isprintable() else "?" for character in plain)


def width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Each cell is followed by two spaces or more."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(cell + " " * (most + 2 - width(cell)) for cell, most in zip(row, widths, strict=True)) for row in rows
    ]


def some_of(names: Sequence[str], most: int, between: str = ", ") -> str:
    return between.join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
