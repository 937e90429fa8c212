"""Reasons not to change a host, known from its survey."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...host.base.records import Json
from . import groups
from .owner import has_ended


def refusals(survey: Json, desired: Json, absent: Collection[str] = ()) -> list[str]:
    """`absent` names the inventory's hosts that are not in this run."""
    found = [*_held(survey), *groups.left_out(survey, desired, absent)]
    if "identity" in desired:
        found += _unwanted(survey, desired["identity"], desired["rollout"])
    return found


def _held(survey: Json) -> Iterator[str]:
    switch = survey["switch"]
    if switch and switch["held"] and not has_ended(switch["owner"]):
        yield (
            f"another run ({switch['owner']}) is switching this host. Let it end. "
            "If it was killed, run from the same controller, or wait for its rollout_lease_seconds to pass."
        )


def _unwanted(survey: Json, identity: Json, rollout: Json) -> Iterator[str]:
    if (undone := survey["undone"].get(identity["inputs"])) and not rollout["allow_undone"]:
        yield (
            f"the inventory asks for the release of the rollout {undone}, which was rolled back. "
            "Change the inventory, or add `-e rollout_allow_undone=true`."
        )
    if rollout["patches_only"]:
        running = survey["current"].get("hashes", {})
        others = [
            f"{role}_*" for role, value in identity["hashes"].items() if role != "patch" and running.get(role) != value
        ]
        if others:
            yield f"rollout_patches_only is set, but the {', '.join(others)} variables have changes pending too."
