"""Reasons not to change a host."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...host.base.endpoints import NO_KEY_STAYS
from ...host.driver import state as driver_state
from ...host.engine import baseline
from ...host.serve.paths import unit_name
from ...host.serve.shapes import Identity, Target
from ...host.status.survey import Survey
from ..release.desired import Desired
from ..settings.rollout import RolloutSection
from . import groups
from .owner import has_ended


def refusals(
    survey: Survey,
    desired: Desired,
    absent: Collection[str] = (),
    *,
    upgrade_only: bool = False,
    driver_pending: bool = False,
    staged: Target | None = None,
    accepts_changes: bool = False,
) -> list[str]:
    """`absent` names the inventory's hosts that are not in this run. Staging gives `driver_pending`, `staged`."""
    found = [*_held(survey), *groups.left_out(survey, desired, absent)]
    if "identity" in desired:
        found += _unwanted(survey, desired["identity"], desired["rollout"])
    else:
        found += _without_a_release(survey)
    found += _lost_records(survey, staged, driver_pending)
    if "identity" in desired and not accepts_changes:
        found += [one["text"] for one in survey.get("findings", ()) if one["kind"] == baseline.LOST]
    if upgrade_only and not (survey["current"] or survey.get("unrecorded")):
        found.append("This host has no release to upgrade. Run site.yml on it.")
    if driver_pending and survey["hand_started"]:
        found.append(
            "The driver must change, but a vLLM server that inferfleet did not start is running (process "
            f"{', '.join(map(str, survey['hand_started']))}). Stop it, or take it over on the driver that it has first."
        )
    if staged and staged.get("replaces_keys") and not desired["rollout"]["allow_downtime"]:
        found += [f"{name} {NO_KEY_STAYS.format('its list of keys')}" for name in staged["replaces_keys"]]
    if (driver_pending or (staged and staged["changes_units"])) and desired["rollout"]["patches_only"]:
        part = "driver" if driver_pending else "units"
        found.append(f"rollout_patches_only is set, but this host's {part} would change too.")
    return found


def _without_a_release(survey: Survey) -> Iterator[str]:
    """A removal or a rollback stages nothing, so it would meet these only after it had stopped the servers."""
    yield from (found["text"] for found in survey.get("findings", ()) if found["kind"] == "original")
    if any(survey.get("unrecorded", {}).values()):
        yield "the record of this host's release is lost. Run site.yml first, which stages it again."


def _lost_records(survey: Survey, staged: Target | None, driver_pending: bool) -> Iterator[str]:
    yield from (found["text"] for found in survey.get("findings", ()) if found["kind"] == "patch_state")
    running = [name for name, runs in survey.get("unrecorded", {}).items() if runs]
    if stopped := [name for name in running if driver_pending or (staged and name in staged["stops"])]:
        yield (
            f"the record of this host's release is lost, so {', '.join(stopped)} cannot be restarted safely. "
            "Run site.yml with the inventory that this host last got, and then make the change. "
            f"Or accept the downtime: `systemctl stop {' '.join(map(unit_name, stopped))}`, and run again."
        )


def _held(survey: Survey) -> Iterator[str]:
    switch = survey["switch"]
    if switch and switch["held"] and not has_ended(switch["owner"]):
        yield (
            f"another run ({switch['owner']}) is switching this host. Let it end. "
            "If it was killed, run from the same controller, or wait for its rollout_lease_seconds to pass."
        )


def _unwanted(survey: Survey, identity: Identity, rollout: RolloutSection) -> Iterator[str]:
    if (undone := survey["undone"].get(identity["inputs"])) and not rollout["allow_undone"]:
        yield (
            f"the inventory asks for the release of the rollout {undone}, which was rolled back. "
            "Change the inventory, or add `-e rollout_allow_undone=true`."
        )
    lost = [found["text"] for found in survey.get("findings", ()) if found["kind"] == driver_state.LOST]
    # Another build of the installed version would pass for installed.
    if lost and identity["hashes"]["driver"] != survey["installed"]["hashes"]["driver"]:
        yield from lost
    if rollout["patches_only"]:
        running = survey["current"].get("hashes", {})
        others = [
            f"{role}_*" for role, value in identity["hashes"].items() if role != "patch" and running.get(role) != value
        ]
        if others:
            yield f"rollout_patches_only is set, but the {', '.join(others)} variables have changes pending too."
