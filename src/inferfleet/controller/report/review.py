"""A run's diffs, gathered: first the list of files, and then each diff once, however many hosts have it."""

from __future__ import annotations

import difflib
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...host.base.results import Diff
from .wording import printable, some_of

SHOWN_LINES = 200
NAMED_FILES = 40
NAMED_HOSTS = 3


class Entry(NamedTuple):
    title: str
    lines: tuple[str, ...]


class Review:
    def __init__(self) -> None:
        self._hosts: dict[Entry, dict[str, None]] = defaultdict(dict)

    def add(self, host: str, diff: Diff) -> None:
        if entry := _entry(diff):
            self._hosts[entry][host] = None

    def lines(self, folder: Path) -> Iterator[str]:
        """What is too long to read goes to a file in `folder`."""
        titles, body = [], list[str]()
        for entry, hosts in self._hosts.items():
            titles.append(printable(f"{entry.title}  ({some_of(list(hosts), NAMED_HOSTS)})"))
            body += [f"# {', '.join(hosts)}", *entry.lines] if entry.lines else []
        if not titles:
            return
        yield f"Changes\n  {some_of(titles, NAMED_FILES, chr(10) + '  ')}\n"
        if len(body) <= SHOWN_LINES and len(titles) <= NAMED_FILES:
            yield from map(printable, body)
            return
        folder.mkdir(parents=True, exist_ok=True)
        prefix = time.strftime("%Y%m%dT%H%M%SZ-", time.gmtime())
        with tempfile.NamedTemporaryFile("wb", dir=folder, prefix=prefix, suffix=".diff", delete=False) as file:
            file.write(
                "".join(f"{line}\n" for line in [*(f"# {one}" for one in titles), *body]).encode(errors="replace")
            )
        yield f"The whole diff has {len(body)} lines, and is in {file.name}"


def _entry(diff: Diff) -> Entry | None:
    if "after" not in diff:
        title, *rest = diff.get("prepared", "").splitlines() or [""]
        return (
            Entry(title + (f" (and {len(rest)} more lines)" if rest else ""), (title, *rest) if rest else ())
            if title
            else None
        )
    name = diff.get("after_header", "")
    before, after = (str(text).split("\n") for text in (diff.get("before", ""), diff["after"]))
    lines = tuple(difflib.unified_diff(before, after, f"before: {name}", f"after: {name}", lineterm=""))
    added, removed = (sum(line.startswith(sign) for line in lines[2:]) for sign in "+-")
    return Entry(f"{name}: +{added} -{removed}", lines) if lines else None
