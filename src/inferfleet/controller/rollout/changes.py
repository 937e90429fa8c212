"""What a switch is to do on one host, in the one shape that the waves and the switch's tasks read."""

from __future__ import annotations

from ...host.base.records import Json

MAX_REASONS = 8
IRREVERSIBLE = "the driver changes, which cannot be rolled back"


def to_release(survey: Json, desired: Json, vendor: str, staged: Json) -> Json:
    """`staged` is empty while a driver is pending: the release can be built only on top of it."""
    endpoints = desired["fleet"]["endpoints"]
    inputs, span = desired["identity"]["inputs"], desired["fleet"].get("span")
    reasons = [finding["text"] for finding in survey["findings"]]
    if len(reasons) > MAX_REASONS:
        reasons[MAX_REASONS:] = [f"and {len(reasons) - MAX_REASONS} more"]
    return {
        "goal": "release",
        "vendor": vendor,
        "inputs": inputs,
        "kind": desired["identity"]["kind"],
        "is_new": inputs != survey["current"].get("inputs"),
        "endpoints": endpoints,
        "stops": staged["stops"] if staged else sorted({*endpoints, *survey["servers"]}),
        "takes_over": bool(staged and staged["takes_over"]),
        "driver": not staged,
        "reasons": reasons if staged else [IRREVERSIBLE, *reasons],
        **({"span": staged.get("span", span)} if span else {}),
    }


def to_previous(survey: Json, previous: Json) -> Json:
    return {
        **_without_staging(survey, "undo", f"goes back to the release {previous['id']}"),
        "inputs": previous["inputs"],
        "kind": previous["kind"],
        "endpoints": previous["endpoints"],
        "stops": previous["stops"],
        **({"span": previous["span"]} if "span" in previous else {}),
    }


def to_nothing(survey: Json) -> Json:
    return {
        **_without_staging(survey, "remove", "loses its units, and gets its original files back"),
        "inputs": "",
        "kind": "",
        "endpoints": {},
        "stops": sorted(survey["servers"]),
    }


def _without_staging(survey: Json, goal: str, reason: str) -> Json:
    vendor = survey["installed"].get("vendor", "")
    return {"goal": goal, "vendor": vendor, "is_new": False, "takes_over": False, "driver": False, "reasons": [reason]}
