"""Adding sizes to each `get_supported_head_sizes` of an engine.

Only that function is parsed: the rest of its file may use newer syntax than the Python that runs this.
"""

from __future__ import annotations

import ast
import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from ..base.errors import FleetError

FUNCTION = "get_supported_head_sizes"
_DEFINITION = re.compile(
    # The `def` line, then every line that is blank, a comment, a closing bracket, or indented further.
    rb"^([ \t]*)def " + FUNCTION.encode() + rb"\b.*\n?(?:(?:\1[ \t\])].*|[ \t]*(?:#.*|\r)?)\n|\1[ \t].*)*",
    re.MULTILINE,
)
_LITERAL = re.compile(rb"[\[({](?:[\s\d,]|#[^\n]*\n)*[\])}]")
_DELEGATION = re.compile(rb"(?:_?[A-Z]\w*|cls|self|super\(\))\." + FUNCTION.encode() + rb"\(\)")
_NAME = re.compile(rb"(?:list\(|sorted\()?(?:\w+\.)?([A-Za-z_]\w*)\)?")
_NO_KERNEL = (
    "A longer list is no new kernel, and it can change which backend vLLM picks: "
    "only the probe, a real request, proves that the size works."
)


@dataclass(frozen=True)
class Edits:
    files: dict[str, bytes]
    note: str
    found: bool
    """Whether the engine has a list at all."""


def candidates(package: Path) -> list[str]:
    """The targets on disk that define the function."""
    files = (path for path in sorted(package.rglob("*.py")) if path.is_file())
    defining = (path for path in files if f"def {FUNCTION}".encode() in path.read_bytes())
    return [str(path.relative_to(package.parent)) for path in defining]


def edits(sizes: Iterable[int], sources: Mapping[str, bytes]) -> Edits:
    wanted = sorted(set(sizes))
    files, found = {}, False
    for target, source in sources.items():
        edited = source
        for start, end in sorted(set(_lists(target, source)), reverse=True):
            found = True
            edited = edited[:start] + _with_sizes(source[start:end], wanted) + edited[end:]
        if edited != source:
            files[target] = edited
    named = ", ".join(map(str, wanted))
    if not found:
        note = f"This engine has no list of head sizes ({FUNCTION}), so {named} was not added."
    elif files:
        note = f"Added head size {named} in {', '.join(sorted(files))}. {_NO_KERNEL}"
    else:
        note = f"Head size {named} is in every list already. {_NO_KERNEL}"
    return Edits(files, note, found)


def _lists(target: str, source: bytes) -> Iterator[tuple[int, int]]:
    """Where each list of sizes is spelt."""
    for start, end in _returned(target, source):
        name = _NAME.fullmatch(source, start, end)
        constant = name and rb"^[ \t]*" + name[1] + rb"\s*(?::[^=\n]+)?=\s*(" + _LITERAL.pattern + rb")\s*?(?:#.*)?$"
        spans = [match.span(1) for match in re.finditer(constant, source, re.MULTILINE)] if constant else []
        # Other code may read the same constant, so it is the better place.
        for span in spans if len(spans) == 1 else [(start, end)]:
            text = source[span[0] : span[1]]
            # An empty list means that any size will do.
            is_empty = _LITERAL.fullmatch(text) and not _numbers(text)
            if not is_empty and text != b"None" and not _DELEGATION.fullmatch(text):
                yield span


def _returned(target: str, source: bytes) -> Iterator[tuple[int, int]]:
    for match in _DEFINITION.finditer(source):
        opening = b"if 1:\n" if match[1] else b""
        # Offsets count bytes, and only comments and strings are not ASCII.
        snippet = opening + re.sub(rb"[\x80-\xff]", b"_", match[0])
        try:
            tree = ast.parse(snippet)
        except SyntaxError as error:
            raise FleetError(f"cannot read {FUNCTION} in {target} ({error.msg}). Use a `replace` step.") from error
        starts = list(itertools.accumulate(map(len, snippet.splitlines(True)), initial=match.start() - len(opening)))
        for node in ast.walk(tree):
            if isinstance(node, ast.Return) and (value := node.value) and value.end_lineno and value.end_col_offset:
                yield starts[value.lineno - 1] + value.col_offset, starts[value.end_lineno - 1] + value.end_col_offset


def _numbers(literal: bytes) -> list[re.Match[bytes]]:
    return [match for match in re.finditer(rb"#[^\n]*|\d+", literal) if match[0].isdigit()]


def _with_sizes(text: bytes, sizes: list[int]) -> bytes:
    if not _LITERAL.fullmatch(text):
        return b"(lambda sizes: sizes and sorted({*sizes, %s}))((%s))" % (", ".join(map(str, sizes)).encode(), text)
    for size in sizes:
        numbers = _numbers(text)
        if size in (int(number[0]) for number in numbers):
            continue
        larger = next((number for number in numbers if int(number[0]) > size), None)
        neighbour = larger or numbers[-1]
        own_line = re.search(rb"\r?\n[ \t]*\Z", text[: neighbour.start()])
        separator = b"," + (own_line[0] if own_line else b" ")
        at, addition = (
            (larger.start(), b"%d%s" % (size, separator)) if larger else (neighbour.end(), separator + b"%d" % size)
        )
        text = text[:at] + addition + text[at:]
    return text
