"""The vendor's services, and the unit that readies the cards at boot."""

from __future__ import annotations

from typing import Sequence

from ..base import systemd

BOOT_UNIT = "inferfleet-driver.service"
# Loading a driver on many cards takes minutes.
SYSTEMCTL_SECONDS = 600


def boot_unit_text(services: Sequence[str], commands: Sequence[str]) -> str:
    lines = ["[Unit]", "Description=Load the accelerator's driver and make its device nodes"]
    lines += [f"After={service}" for service in services]
    lines += ["", "[Service]", "Type=oneshot", "RemainAfterExit=yes", *(f"ExecStart={line}" for line in commands)]
    return "\n".join([*lines, "", "[Install]", "WantedBy=multi-user.target", ""])


def lapsed(units: Sequence[str]) -> list[str]:
    """Those of `units` that are not both running and set to start at boot."""
    shown = map(systemd.show, units)
    return [unit.name for unit in shown if not (unit.running and (unit.enabled or unit.static))]


def systemctl(*arguments: str) -> None:
    systemd.systemctl(*arguments, timeout=SYSTEMCTL_SECONDS)


def start(unit: str, verb: str = "start") -> None:
    systemctl("enable", unit)
    systemd.start(unit, verb, timeout=SYSTEMCTL_SECONDS)
