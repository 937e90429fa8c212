"""From the readings of both releases to figures, and from figures to words."""

from __future__ import annotations

from typing import Iterator, Mapping, Sequence

from . import decoding, drift, speed, tour
from .readings import check_of
from .shapes import Comparison, Difference, Figure, Reading, figure

# Old engines run out of memory on these, whatever the release.
NEED_LOGPROBS = ("logprobs", "decoding", "drift")
DIFFERENCES: dict[str, Difference] = {"drift": "drift", "decoding": "drift", "speed": "speed"}
UNITS = {"speed": "{:.1f}x", "drift": "{:.3f}", "decoding": "{:.3f}", "bake": "{:.0f} s"}


def figures_of(comparison: Comparison, are_vectors: bool) -> Iterator[Figure]:
    for name, reading in comparison.new.items():
        if "trouble" in reading:
            yield _of_trouble(name, comparison)
        elif name == "speed":
            yield from speed.judge(comparison)
        elif name == "decoding":
            yield from decoding.judge(comparison)
        elif name in tour.ROUTES:
            yield figure(name, "passed", f"{name} works")
        else:
            yield drift.judge(name, comparison, are_vectors)


def _of_trouble(name: str, comparison: Comparison) -> Figure:
    unknown: Reading = {"trouble": "unasked"}
    check, new, before = check_of(name), comparison.new[name], comparison.old.get(name, unknown).get("trouble")
    is_unknown = before in ("unasked", "skipped")
    text = f"{name}: {new['cause'].rstrip('.')}"
    if new["trouble"] == "skipped":
        return figure(check, "skipped", text)
    # Garbage is unaligned too, so that counts against a model which was aligned before.
    is_excused = {"unasked": True, "declined": before, "unaligned": before or comparison.intended}
    if is_excused.get(new["trouble"]):
        return figure(check, "not measured", text)
    if not before:
        difference = DIFFERENCES.get(check, "api") if new["trouble"] in ("wrong", "unaligned") else "api"
        return comparison.excess(difference, check, f"{text}, though it worked on the old release", None, None)
    if new["trouble"] == "fatal" and before != "fatal" and not (is_unknown and check in NEED_LOGPROBS):
        return comparison.excess("api", check, f"{text}, and any client could send it", None, None)
    excuse = "There is no baseline to hold it against" if is_unknown else "The old release fails there too"
    return figure(check, "warning", f"{text}. {excuse}")


def texts_of(figures: Mapping[str, Sequence[Figure]], *verdicts: str) -> list[str]:
    """The worst first, since the closing table shows one line."""
    found = [(name, one) for name, own in figures.items() for one in own if one["verdict"] in verdicts]
    found.sort(key=lambda item: -(item[1]["value"] or 0) / (item[1]["limit"] or 1))
    return [f"{name}: {one['text']}." for name, one in found]


def summary(figures: Mapping[str, Sequence[Figure]]) -> str:
    """For the closing table: the worst value of each check, under its verdict."""
    parts = []
    for name, own in figures.items():
        groups = []
        for verdict in ("refused", "accepted", "warning", "not measured", "expected", "skipped", "passed"):
            found = [one for one in own if one["verdict"] == verdict]
            checks = list(dict.fromkeys(one["check"] for one in found))
            routes = [check for check in checks if check in tour.ROUTES and verdict == "passed"]
            words = [_worst(check, found) for check in checks if check not in routes]
            words += [f"{len(routes)} route{'s' * (len(routes) > 1)}"] if routes else []
            groups += [f"{verdict}: {', '.join(words)}"] if words else []
        parts.append(f"{name} ({'; '.join(groups)})")
    return f"Checks of {', '.join(parts)}." if parts else ""


def _worst(check: str, figures: Sequence[Figure]) -> str:
    values = [one["value"] for one in figures if one["check"] == check and one["value"] is not None]
    return f"{check} {UNITS[check].format(max(values))}" if values and check in UNITS else check
