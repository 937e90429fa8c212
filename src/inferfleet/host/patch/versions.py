"""PEP 440 ranges for a packed file, which has no `packaging`. A test holds the two to the same answers."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

_VERSION = re.compile(
    r"v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?"
    r"(?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?",
    re.ASCII,
)
_NO_PRE = (3, 0)


class _Version(NamedTuple):
    numbers: tuple[int, ...]
    """The epoch, then the release."""
    pre: tuple[int, int]
    post: int
    dev: float
    local: tuple[object, ...]

    @property
    def order(self) -> tuple[tuple[int, ...], tuple[int, int], int, float]:
        """Without the local label, which no range orders by."""
        numbers = self.numbers
        while len(numbers) > 1 and not numbers[-1]:
            numbers = numbers[:-1]
        is_only_dev = self.pre == _NO_PRE and self.post < 0 and self.dev < math.inf
        return numbers, (-1, 0) if is_only_dev else self.pre, self.post, self.dev

    def starts_with(self, numbers: tuple[int, ...]) -> bool:
        return (*self.numbers, *[0] * len(numbers))[: len(numbers)] == numbers


def in_range(version: str, spec: str) -> bool:
    """Pre-releases count. `spec` is well formed, since the bundle was compiled."""
    found = _parse(version)
    clauses = re.findall(r"(===|[~=!<>]=|[<>])\s*([^,\s]*)", spec)
    return all(found is not None and _meets(found, version, sign, text) for sign, text in clauses)


def _parse(text: str) -> _Version | None:
    if not (match := _VERSION.fullmatch(text.strip().lower())):
        return None
    epoch, release, stage, number, short_post, post, dev, local = match.groups()
    post = short_post or post
    return _Version(
        numbers=(int(epoch or 0), *map(int, release.split("."))),
        pre=({"a": 0, "b": 1}.get(stage[0], 2), int(number or 0)) if stage else _NO_PRE,
        post=-1 if post is None else int(post or 0),
        dev=math.inf if dev is None else int(dev or 0),
        local=tuple(int(part) if part.isdigit() else part for part in re.findall(r"[a-z\d]+", local or "")),
    )


def _meets(found: _Version, spelling: str, sign: str, text: str) -> bool:
    if sign == "===":
        return spelling.lower() == text.lower()
    bound = _parse(text.rstrip(".*"))
    assert bound, "the bundle's schema has checked it"
    if sign in ("==", "!="):
        is_same = found.order == bound.order and bound.local in ((), found.local)
        return (found.starts_with(bound.numbers) if text.endswith("*") else is_same) == (sign == "==")
    if sign == "<":
        # The pre-releases of a final bound are not below it.
        is_final = bound.pre == _NO_PRE and bound.dev == math.inf
        return found.order < (bound._replace(dev=0) if is_final else bound).order
    if sign == ">":
        # Nor are its post-releases above it.
        is_its_post = bound.post < 0 and bound.dev == math.inf and found.order[:2] == bound.order[:2]
        return found.order > bound.order and not is_its_post
    if sign == "<=":
        return found.order <= bound.order
    return found.order >= bound.order and (sign == ">=" or found.starts_with(bound.numbers[:-1]))
