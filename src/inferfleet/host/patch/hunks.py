"""Applying one file's part of a diff as git does, for an image that has neither git nor GNU patch."""

from __future__ import annotations

import re
from typing import Iterator, Sequence

from ..base.errors import FleetError
from ..sandbox.content import File

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@[^\n]*\n", re.MULTILINE)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


class Mismatch(Exception):
    """The diff does not fit the file."""


def apply(section: bytes, paths: Sequence[str], files: dict[str, File | None], reverse: bool) -> int:
    """Change `files`, and return by how many lines the hunks were off."""
    header = _HUNK.split(section, 1)[0]

    def says(pattern: bytes) -> re.Match[bytes] | None:
        return re.search(b"^(?:%s)" % pattern, header, re.MULTILINE)

    if says(rb"GIT binary patch|Binary files |[a-z ]+ mode 120000"):
        raise FleetError(f"the diff has {paths[0]} as a binary file or a link. Install git, or use a `copy` step.")
    step = -1 if reverse else 1
    source, target = (paths[0] if says(b"(?:rename|copy) from") else paths[-1], paths[-1])[::step]
    adds, removes = (says(b"new file mode|--- /dev/null"), says(rb"deleted file mode|\+\+\+ /dev/null"))[::step]
    old, is_copy = files[source], says(b"copy from")
    if bool(adds) == bool(old):
        raise Mismatch(f"{source} {'exists already' if old else 'does not exist'}")
    lines, offset = _edited(_LINE.findall(old.read() if old else b""), section, step, source)
    mode = says(rb"(?:%s) mode (\d+)" % (b"old|deleted file" if reverse else b"new|new file"))
    new = File(b"".join(lines), int(mode[1], 8) & 0o777 if mode else old.mode if old else 0o644)
    if is_copy and reverse:
        files[source] = None
    elif (removes and lines) or (source != target and files[target]):
        raise Mismatch(f"{target} holds more than the diff knows of")
    else:
        files.update({source: old if is_copy else None, target: None if removes else new})
    return offset


def _edited(lines: list[bytes], section: bytes, step: int, name: str) -> tuple[list[bytes], int]:
    offset = done = 0
    for starts, sides, is_last in _hunks(section, name):
        (old_start, new_start), (old, new) = starts[::step], sides[::step]
        last, expected = len(lines) - len(old), max(new_start - 1, 0)
        # A hunk without context at one end belongs at that end of the file.
        places = (at for at in range(done, last + 1) if (old_start > 1 or at == 0) and (not is_last or at == last))
        fits = [(abs(at - expected), -at) for at in places if lines[at : at + len(old)] == old]
        if not fits:
            raise Mismatch(f"{name}:{old_start}: the hunk does not fit")
        distance, at = min(fits)[0], -min(fits)[1]
        lines[at : at + len(old)] = new
        offset, done = offset + distance, at + len(new)
    return lines, offset


def _hunks(section: bytes, name: str) -> Iterator[tuple[list[int], list[list[bytes]], bool]]:
    """Each hunk's first lines and its texts, before and after, and whether it ends without context."""
    for match in _HUNK.finditer(section):
        counts, sign = [int(count or 1) for count in (match[2], match[4])], b""
        sides: list[list[bytes]] = [[], []]
        body = re.sub(rb"\n\\[^\n]*\n", b"\0\n", section[match.end() :])
        for line in _LINE.findall(body):
            if list(map(len, sides)) == counts:
                break
            # An editor may have stripped the space of an empty line of context.
            sign, text = (b" ", line) if line == b"\n" else (line[:1], line[1:])
            for side, own in zip(sides, (b"-", b"+")):
                side += [text.replace(b"\0\n", b"")] if sign in (b" ", own) else []
        if list(map(len, sides)) != counts:
            raise FleetError(f"a hunk for {name} lacks the lines that its `@@` counts. Make the diff again.")
        yield [int(match[1]), int(match[3])], sides, sign != b" "
