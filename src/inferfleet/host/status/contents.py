"""What a host has installed, in a few words. It comes from the records, so asking costs nothing."""

from __future__ import annotations

from ..base.records import Json
from ..serve.release import Release
from ..serve.state import HostState


def contents(state: HostState, release: Release | None) -> Json:
    """`release` is the installed one."""
    # From the start of a driver change, the old release's record of the driver no longer holds.
    unsure: Json = {"driver": "unknown"} if state.driver_touched and state.installed == state.current else {}
    if release is None:
        return {"release": None, "engine": None, "bundles": [], "models": [], **unsure}
    return {
        "release": release.id,
        **hardware(release.driver),
        "engine": release.engine.get("version") or "unknown",
        "bundles": [bundle["name"] for bundle in release.patch_request["bundles"]],
        "models": sorted({model for deployment in release.deployments.values() for model in deployment["models"]}),
        **unsure,
    }


def hardware(driver_record: Json) -> Json:
    observed = driver_record["observed"]
    running = next((version for *_, version in observed["cards"]), None)
    return {
        "vendor": observed["vendor"],
        "cards": [model for _, _, model, _ in observed["cards"]],
        "driver": observed["versions"].get("driver") or running,
    }
