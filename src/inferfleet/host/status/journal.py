"""The recent lines of this host's servers."""

from __future__ import annotations

import json
import re
import time
from typing import TypedDict

from ..base.errors import InputError
from ..base.process import output_of
from ..base.results import Result
from ..serve import paths, proof
from ..serve.state import HostState

SEARCHED_LINES = 100_000
LONGEST_LINE = 2000


class Line(TypedDict):
    time: float
    deployment: str
    text: str


class Lines(Result):
    lines: list[Line]
    deployments: list[str]
    """All that the host has."""


def recent(deployment: str | None, minutes: float, pattern: str, most: int) -> Lines:
    """Without secrets, and without the prompts that old engines log."""
    try:
        wanted = re.compile(pattern)
    except re.error as error:
        raise InputError(f"logs_filter is no regular expression: {error}. Put a backslash before a sign.") from error
    if minutes <= 0 or not 0 < most <= SEARCHED_LINES:
        raise InputError(f"logs_minutes must be above 0, and logs_lines from 1 to {SEARCHED_LINES}.")
    state = HostState.load()
    releases = [*state.kept_releases(), *filter(None, [state.installed_release()])]
    names = sorted({name for release in releases for name in release.deployments})
    result: Lines = {"lines": [], "deployments": names, "warnings": []}
    for name in (name for name in names if deployment in (None, name)):
        words = [f"--unit={paths.unit_name(name)}", f"--since=@{max(0, time.time() - minutes * 60):.0f}"]
        fixed = ["--quiet", "--all", "--reverse", "--output=json", "--output-fields=MESSAGE"]
        entries = output_of(["journalctl", *words, *fixed, f"--lines={SEARCHED_LINES}"]).rstrip("\n").split("\n")
        if len(entries) == SEARCHED_LINES:
            result["warnings"].append(f"Only the last {SEARCHED_LINES} lines of {name} were searched.")
        for entry in map(json.loads, filter(None, reversed(entries))):
            # The journal gives a line with a control character as a list of bytes.
            message = entry.get("MESSAGE") or ""
            text = message if isinstance(message, str) else bytes(message).decode(errors="replace")
            for release in releases:
                text = release.redact(text)
            if wanted.search(text := proof.PROMPTS.sub(r"\1 ...", text)):
                at = int(entry["__REALTIME_TIMESTAMP"]) / 1e6
                result["lines"].append({"time": at, "deployment": name, "text": text[:LONGEST_LINE]})
    return {**result, "lines": sorted(result["lines"], key=lambda line: line["time"])[-most:]}
