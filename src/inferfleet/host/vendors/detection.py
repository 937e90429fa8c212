"""From PCI devices to one vendor."""

from __future__ import annotations

from typing import TypedDict

from ..base.errors import FleetError
from . import pci
from .base import Vendor
from .registry import CPU, UNSUPPORTED, VENDORS


class AcceleratorSection(TypedDict):
    vendor: str | None
    device_ids: list[str]


class PciCard(TypedDict):
    bus_id: str
    id: str


class AcceleratorFacts(TypedDict):
    vendor: str
    card_count: int
    pci: list[PciCard]


def detect(chosen: str | None, extra_ids: list[str]) -> tuple[Vendor, list[pci.Device]]:
    """The host's vendor and its cards. `chosen` picks among several, and `cpu` leaves all cards alone."""
    if chosen == CPU.name:
        return CPU, []
    devices = pci.devices()
    found = {
        vendor.name: cards
        for vendor in (*VENDORS.values(), *UNSUPPORTED)
        if (cards := [d for d in devices if vendor.is_card(d) or (vendor.name == chosen and d.id in extra_ids)])
    }
    seen = "; ".join(f"{len(cards)} of {name} ({cards[0].id} at {cards[0].bus_id})" for name, cards in found.items())
    if chosen:
        if chosen not in found:
            raise FleetError(
                f"accelerator_vendor is {chosen}, but PCI shows no such card. Cards found: {seen or 'none'}. "
                "Correct the variable, or name a card that is too new for inferfleet in accelerator_device_ids."
            )
        return VENDORS[chosen], found[chosen]
    if not found:
        return CPU, []
    if len(found) > 1:
        raise FleetError(f"This host has cards of several vendors: {seen}. Pick one with accelerator_vendor.")
    ((name, cards),) = found.items()
    if name not in VENDORS:
        title = next(vendor.title for vendor in UNSUPPORTED if vendor.name == name)
        raise FleetError(
            f"{title} cards have no role yet (found {seen}). docs/development.md shows how to add a vendor. "
            "To leave the cards alone and serve from the CPU, set accelerator_vendor: cpu."
        )
    return VENDORS[name], cards


def facts(settings: AcceleratorSection) -> AcceleratorFacts:
    vendor, cards = detect(settings["vendor"], settings["device_ids"])
    return {
        "vendor": vendor.name,
        "card_count": len(cards),
        "pci": [{"bus_id": card.bus_id, "id": card.id} for card in cards],
    }
