"""Sending a probe and judging the reply."""

from __future__ import annotations

import json
import re
import time
from typing import Any, Iterator

from ..base.errors import FleetError
from .client import Client, TimedOut
from .shapes import Probe

MISSING = object()
SHOWN_CHARACTERS = 400


class WrongAnswer(FleetError):
    """The server answered, but not as the probe demands."""


class Busy(FleetError):
    """The server was too slow for the probe, but finished other work meanwhile."""


class Undecided(FleetError):
    """The server was too slow for the probe, and has no counters that tell a full queue from a frozen engine."""


def run_probe(client: Client, probe: Probe) -> str:
    """Return the text of the reply, if it passes."""
    began = time.monotonic()
    status, body = client.send(probe["path"], probe["request"], probe["max_seconds"])
    seconds = time.monotonic() - began
    if status != 200:
        raise WrongAnswer(f"{probe['path']} gave status {status}: {body[:SHOWN_CHARACTERS]}")
    try:
        reply = json.loads(body)
    except ValueError:
        raise WrongAnswer(f"{probe['path']} did not answer in JSON: {body[:SHOWN_CHARACTERS]}") from None
    text = _text_of(reply)
    faults = list(_faults(probe, reply, text))
    if seconds > probe["max_seconds"]:
        faults.append(f"it took {seconds:.1f} s, more than {probe['max_seconds']:g}")
    if faults:
        raise WrongAnswer(f"{'; '.join(faults)}. The reply was: {(text or body)[:SHOWN_CHARACTERS]}")
    return text


def check_liveness(client: Client, probe: Probe) -> None:
    """Like `run_probe`, but tells a full queue from a frozen engine, whose /health stays 200."""
    before = client.tokens_done()
    try:
        run_probe(client, probe)
    except TimedOut as error:
        after = client.tokens_done()
        if before is not None and after is not None and after > before:
            raise Busy(f"{error}, but the engine is working on other requests") from error
        if after is None and client.healthy():
            raise Undecided(f"{error}. It is frozen, or else busy: it has no token counters to tell by") from error
        raise


def _faults(probe: Probe, reply: Any, text: str) -> Iterator[str]:
    if probe["path"].endswith("completions") and _field(reply, "choices.0") is MISSING:
        yield "the reply holds no completion"
    yield from (f"the reply lacks {wanted!r}" for wanted in probe["expect"] if wanted not in text)
    yield from (f"the reply holds {unwanted!r}" for unwanted in probe["reject"] if unwanted in text)
    if probe["matches"] and not re.search(probe["matches"], text):
        yield f"the reply does not match {probe['matches']!r}"
    for path, wanted in probe["fields"].items():
        found = _field(reply, path)
        if found != wanted:
            yield f"{path} is {'missing' if found is MISSING else repr(found)}, not {wanted!r}"


def _text_of(reply: Any) -> str:
    found = (_field(reply, path) for path in ("choices.0.message.content", "choices.0.text"))
    return next((text for text in found if isinstance(text, str)), "")


def _field(value: Any, path: str) -> Any:
    for part in path.split("."):
        if isinstance(value, list) and part.isdigit() and int(part) < len(value):
            value = value[int(part)]
        elif isinstance(value, dict) and part in value:
            value = value[part]
        else:
            return MISSING
    return value
