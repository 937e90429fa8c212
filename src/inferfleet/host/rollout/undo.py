"""A host's part in undoing a rollout."""

from __future__ import annotations

from typing import Collection

from ..base.errors import FleetError
from ..base.records import locked
from ..base.results import Result
from ..serve import keys, staging
from ..serve.release import Release
from ..serve.shapes import Target
from ..serve.state import PATH, HostState

KEYS_WOULD_CHANGE = (
    "going back would change a key: it would bring back a dropped one, or drop one that the gateways take. "
    "Put the earlier keys and settings in the inventory, and run site.yml."
)


class NoWayBack(FleetError):
    """The rollout landed here, but the release from before it is not kept."""


class Rollback(Result, total=False):
    release: Target
    obstacle: str
    standby: Target


def prepare(rollout: str, inputs: Collection[str], *, check: bool, keep_keys: bool = False) -> Rollback:
    """Refuse the rollout's releases from now on, and return the release to go back to, if it landed here."""
    with locked(PATH):
        state = HostState.load()
        if _would_change_a_key(state, rollout, keep_keys):
            return {"changed": False, "release": {}, "obstacle": KEYS_WOULD_CHANGE}
        new = [release for release in inputs if release not in state.undone] if state.revision else []
        if new and not check:
            state.undone.update(dict.fromkeys(new, rollout))
            state.save()
    result: Rollback = {"changed": bool(new), "release": {}}
    if new:
        result["diff"] = {"prepared": f"refuse the releases of the rollout {rollout}\n"}
    try:
        result["release"] = _rollback_target(state, rollout)
    except NoWayBack as obstacle:
        # Not a failure here, which would keep the other hosts from going back.
        return {**result, "obstacle": str(obstacle)}
    if not result["release"] and state.current and not state.switch and (current := Release.load(state.current)).span:
        result["standby"] = {**staging.describe(state, current), "resumes": True}
    if not result["release"] and state.landing and Release.load(str(state.current)).identity["inputs"] in inputs:
        other = state.landing["rollout"]
        result["warnings"] = [
            f"this host got the same release from another rollout. Undo it with -e rollout_undo={other}"
        ]
    return result


def _would_change_a_key(state: HostState, rollout: str, gateways_have_keys: bool) -> bool:
    releases = [Release.find(state.current), Release.find(state.previous)]
    if not (state.landing and state.landing["rollout"] == rollout and all(releases)):
        return False
    now, before = ({name: keys.among(env) for name, env in one.secrets.items()} for one in releases if one)
    # A key that was dropped may have leaked.
    if any(own and own < before.get(name, own) for name, own in now.items()):
        return True
    # The gateways' keys are among those that all deployments have.
    return (
        gateways_have_keys and bool(now) and not all(set.intersection(*now.values()) <= one for one in before.values())
    )


def _rollback_target(state: HostState, rollout: str) -> Target:
    landing = state.landing if state.landing and state.landing["rollout"] == rollout else None
    interrupted = state.switch is not None and state.rollouts[-1:] == [rollout]
    if not (landing or interrupted):
        if rollout in state.overtaken:
            raise NoWayBack(
                f"a later rollout has replaced {rollout} here, and a host keeps only one earlier release. "
                "Run site.yml with the inventory that you want."
            )
        return {}
    # Where the rollout was interrupted, the last proved release is the one from before it.
    earlier = state.previous if landing else state.current
    if earlier is None or state.driver_touched:
        raise NoWayBack(
            f"the rollout {rollout} was this host's first, changed its driver, or its records were lost, "
            "so no earlier release is kept. "
            "Run site.yml with the earlier inventory, or playbooks/remove.yml."
        )
    if landing and (obstacle := state.obstacle_to_going_back()):
        raise NoWayBack(f"the release {earlier} cannot come back: {obstacle}. Run site.yml with the earlier inventory.")
    target = staging.describe(state, Release.load(earlier), restart=landing["stops"] if landing else ())
    return target if landing else {**target, "resumes": True}
