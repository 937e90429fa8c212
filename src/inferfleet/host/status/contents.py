"""What a host has installed, in a few words. It comes from the records, so asking costs nothing."""

from __future__ import annotations

from typing import TypedDict

from ..driver.shapes import DriverRecord
from ..engine.runtime import EngineRecord
from ..serve.release import Release
from ..serve.state import HostState


class Contents(TypedDict, total=False):
    release: str | None
    engine: str | None
    bundles: list[str]
    models: list[str]
    vendor: str
    cards: list[str]
    driver: str | None


def contents(state: HostState, release: Release | None) -> Contents:
    """`release` is the installed one."""
    # From the start of a driver change, the old release's record of the driver no longer holds.
    unsure: Contents = {"driver": "unknown"} if state.driver_touched and state.installed == state.current else {}
    if release is None:
        return {"release": None, "engine": None, "bundles": [], "models": [], **unsure}
    return {
        "release": release.id,
        **hardware(release.driver),
        "engine": _engine(release.engine),
        "bundles": [bundle["name"] for bundle in release.patch_request["bundles"]],
        "models": sorted({model for deployment in release.deployments.values() for model in deployment["models"]}),
        **unsure,
    }


def _engine(record: EngineRecord) -> str:
    """With the start of an image's id, which shows the hosts that took one tag at different times."""
    version = record.get("version") or "unknown"
    return f"{version}@{record['container']['image'][:12]}" if "container" in record else version


def hardware(driver_record: DriverRecord) -> Contents:
    observed = driver_record["observed"]
    running = next((str(version) if version else None for *_, version in observed["cards"]), None)
    return {
        "vendor": observed["vendor"],
        "cards": [str(model) for _, _, model, _ in observed["cards"]],
        "driver": observed["versions"].get("driver") or running,
    }
