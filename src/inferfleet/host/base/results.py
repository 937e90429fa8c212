"""What modules return to Ansible."""

from __future__ import annotations

from typing import TypedDict


class Diff(TypedDict, total=False):
    """Either `prepared`, or the others."""

    prepared: str
    before: str
    after: str
    before_header: str
    after_header: str


class Result(TypedDict, total=False):
    """What any module may return. Each extends this with its own keys."""

    changed: bool
    diff: Diff | list[Diff]
    warnings: list[str]
