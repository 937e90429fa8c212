"""What the report shows of a host beyond its survey. Nothing else pays for these looks."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Callable

from ..base import layout
from ..base.errors import FleetError
from ..base.records import Json
from ..driver import api as driver
from ..gateway import api as gateway
from ..patch import api as patch
from ..serve.release import Release
from ..serve.state import HostState
from .survey import survey

# The controller matches these with the inventory's and the gateways' names, of which a short key may be a part.
NAMES = {"installed", "contents", "kind"}


def details(inference: Json | None, is_gateway: bool) -> Json:
    """`inference` is the desired state's {identity, accelerator, driver}. Each part fails alone, with an `error`."""
    found = {}
    if inference:
        found["inference"] = _attempt(lambda: _inference(inference))
    if is_gateway:
        found["gateway"] = _attempt(lambda: {"replicas": gateway.replicas()})
    return found


def _attempt(look: Callable[[], Json]) -> Json:
    try:
        return look()
    except (FleetError, OSError) as error:
        return {"error": str(error)}


def _inference(desired: Json) -> Json:
    surveyed = survey(desired["identity"])
    release = HostState.load().installed_release()
    record = release.driver if release else {"accelerator": desired["accelerator"], "settings": desired["driver"]}
    found = {
        "survey": surveyed,
        "hardware": _attempt(lambda: _hardware(record)),
        "patching": _attempt(lambda: {"installs": patch.installs(layout.PATCH_STATE)}),
        "flags": {name: item["flags"] for name, item in release.deployments.items()} if release else {},
    }
    return dict(_redacted(found, release)) if release else found


def _hardware(record: Json) -> Json:
    vendor, version, cards = driver.cards_now(record)
    return {"vendor": vendor, "driver": version, "cards": [asdict(card) for card in cards]}


def _redacted(value: Any, release: Release) -> Any:
    """A report gets passed around, and what a vendor's tool or an error quotes is out of our hands."""
    if isinstance(value, dict):
        return {key: item if key in NAMES else _redacted(item, release) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, release) for item in value]
    return release.redact(value) if isinstance(value, str) else value
