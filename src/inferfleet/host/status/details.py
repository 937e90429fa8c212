"""What the report shows of a host beyond its survey. Nothing else pays for these looks."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Callable, TypedDict, TypeVar, cast

from ..base import layout
from ..base.endpoints import Replica
from ..base.errors import FleetError
from ..driver import api as driver
from ..driver.shapes import DriverRecord, DriverSection
from ..gateway import api as gateway
from ..patch import api as patch
from ..qualify import records as qualified
from ..qualify.shapes import Qualification
from ..serve.release import Release
from ..serve.shapes import Identity
from ..serve.state import HostState
from ..vendors.base import CardFields
from ..vendors.detection import AcceleratorSection
from .survey import Survey, survey

# The controller matches these with the inventory's and the gateways' names, of which a short key may be a part.
NAMES = {"installed", "contents", "kind", "check", "verdict"}


class Wanted(TypedDict):
    identity: Identity
    accelerator: AcceleratorSection
    driver: DriverSection


class Part(TypedDict, total=False):
    """Each part fails alone, and then has only an `error`."""

    error: str


class Hardware(Part, total=False):
    vendor: str
    driver: str | None
    cards: list[CardFields]


class Patching(Part, total=False):
    installs: list[patch.InstallSummary]


class Inference(Part, total=False):
    survey: Survey
    hardware: Hardware
    patching: Patching
    flags: dict[str, list[str]]
    qualification: Qualification | None


class Gateway(Part, total=False):
    replicas: list[Replica]


class Details(TypedDict, total=False):
    inference: Inference
    gateway: Gateway


SomePart = TypeVar("SomePart", bound=Part)


def details(inference: Wanted | None, is_gateway: bool) -> Details:
    found: Details = {}
    if inference:
        found["inference"] = _attempt(lambda: _inference(inference))
    if is_gateway:
        found["gateway"] = _attempt(lambda: Gateway(replicas=gateway.replicas()))
    return found


def _attempt(read: Callable[[], SomePart]) -> SomePart:
    try:
        return read()
    except (FleetError, OSError) as error:
        return cast(SomePart, {"error": str(error)})


def _inference(desired: Wanted) -> Inference:
    surveyed = survey(desired["identity"])
    release = HostState.load().installed_release()
    record = release.driver if release else {"accelerator": desired["accelerator"], "settings": desired["driver"]}
    found: Inference = {
        "survey": surveyed,
        "hardware": _attempt(lambda: _hardware(cast(DriverRecord, record))),
        "patching": _attempt(
            lambda: Patching(installs=patch.installs(release.patch_state if release else layout.PATCH_STATE))
        ),
        "flags": {name: item["flags"] for name, item in release.deployments.items()} if release else {},
        "qualification": qualified.load(release) if release else None,
    }
    return cast(Inference, _redacted(found, release)) if release else found


def _hardware(record: DriverRecord) -> Hardware:
    vendor, version, cards = driver.cards_now(record)
    return {"vendor": vendor, "driver": version, "cards": [cast(CardFields, asdict(card)) for card in cards]}


def _redacted(value: Any, release: Release) -> Any:
    """A report gets passed around, and what a vendor's tool or an error quotes is out of our hands."""
    if isinstance(value, dict):
        return {key: item if key in NAMES else _redacted(item, release) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, release) for item in value]
    return release.redact(value) if isinstance(value, str) else value
