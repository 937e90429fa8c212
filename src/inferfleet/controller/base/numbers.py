"""Numbers that lost their spelling when Ansible read them: 3.10 is 3.1 by then, and 0755 is 493."""

from __future__ import annotations

import re
import sys
from functools import cache
from pathlib import Path

import yaml

# Ansible has no public way to ask where a value was written.
from ansible._internal._datatag._tags import Origin

LOSSY = re.compile(r"(?<![\w.])-?(?:\d+\.\d+0|0\d+|[1-9]\d*(?::[0-5]?\d)+)(?![\w.])")


class RespeltFloat(float):
    """As a number it is right, and as text it is not what the user wrote."""


class RespeltInt(int):
    """Likewise."""


def plain_number(value: float) -> float:
    if isinstance(value, int):
        return RespeltInt(value) if _was_respelt(value) else int(value)
    return RespeltFloat(value) if _was_respelt(value) else float(value)


def require_spelling(value: object) -> None:
    """For a value that is passed on as text."""
    if isinstance(value, RespeltFloat | RespeltInt):
        raise ValueError(f"this is read as the number {value}, which is not how it is written. Put it in quotes.")


def _was_respelt(value: float) -> bool:
    origin = Origin.get_tag(value)
    if origin is None:
        return False
    if not (origin.path and origin.line_num):
        words = LOSSY.findall(" ".join(sys.argv)) if "CLI" in str(origin.description) else []
    else:
        line = "".join(_lines(origin.path)[origin.line_num - 1 : origin.line_num])
        # An INI file gives no column.
        words = LOSSY.findall(re.split(r"[,}\]#]", line[origin.col_num - 1 :])[0] if origin.col_num else line)
    return any(type(read := yaml.safe_load(word)) in type(value).__mro__ and read == value for word in words)


@cache
def _lines(path: str) -> list[str]:
    return Path(path).read_text("utf-8-sig", "replace").split("\n") if Path(path).is_file() else []
