"""What qualification is told, what it measures, and what it concludes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

Difference = Literal["drift", "speed", "api", "bake"]
"""What rollout_accept can name."""
Trouble = Literal["declined", "wrong", "fatal", "unaligned", "unasked", "skipped"]
Verdict = Literal["passed", "refused", "accepted", "expected", "warning", "not measured", "skipped"]


class QualifySettings(TypedDict):
    models: list[str]
    """The served names, by which a renamed deployment finds the one that it replaces."""
    prompts: list[str]
    max_drift: float
    max_slowdown: float
    skip: list[str]


class Reading(TypedDict, total=False):
    """One check's result on one server. A route that works has no keys."""

    trouble: Trouble
    cause: str
    figures: dict[str, float]
    texts: list[str]
    series: list[list[float]]
    """For each text, its logprobs or its vector."""
    tokens: int
    noise: float


class Figure(TypedDict):
    check: str
    verdict: Verdict
    value: float | None
    limit: float | None
    text: str


class Qualification(TypedDict):
    """It is kept for as long as its release."""

    time: str
    replaced: str | None
    accepted: list[str]
    is_way_back: bool
    seconds: float
    figures: dict[str, list[Figure]]
    """By deployment."""


@dataclass
class Comparison:
    """One deployment's readings before and after the switch."""

    settings: QualifySettings
    old: dict[str, Reading]
    new: dict[str, Reading]
    intended: str = ""
    """What changed that is meant to change the numbers and the speed."""
    accepted: list[str] = field(default_factory=list)
    is_way_back: bool = False

    def change(self, difference: Difference, check: str, text: str, value: float | None, limit: float | None) -> Figure:
        """The figure for something that differs from before, as it may be meant to."""
        if self.intended:
            return figure(check, "expected", f"{text}. That is expected, since {self.intended} changed", value, limit)
        return self.excess(difference, check, text, value, limit)

    def excess(self, difference: Difference, check: str, text: str, value: float | None, limit: float | None) -> Figure:
        """The figure for something that is worse than before."""
        if self.is_way_back:
            return figure(check, "expected", f"{text}. The host is going back to its previous release", value, limit)
        if difference in self.accepted:
            return figure(check, "accepted", f"{text}. rollout_accept={difference} accepted it", value, limit)
        return figure(check, "refused", f"{text}. To accept it, add `-e rollout_accept={difference}`", value, limit)


def figure(check: str, verdict: Verdict, text: str, value: float | None = None, limit: float | None = None) -> Figure:
    return {"check": check, "verdict": verdict, "value": value, "limit": limit, "text": text}
