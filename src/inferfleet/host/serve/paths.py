"""The names and places of a deployment's files."""

from __future__ import annotations

from pathlib import Path

from ..base import layout

UNITS = Path("/etc/systemd/system")
# Where people, `systemctl edit` and `systemctl set-property` put their changes to a unit.
DROP_IN_ROOTS = (
    *(Path(f"/{top}/systemd/system") for top in ("etc", "run", "usr/lib", "usr/local/lib")),
    *(Path(f"/{top}/systemd/system.control") for top in ("etc", "run")),
)
WATCHDOG_SERVICE = UNITS / "inferfleet_watchdog.service"
WATCHDOG_TIMER = UNITS / "inferfleet_watchdog.timer"
# Units name this link, so a new inferfleet restarts no server.
TOOL = layout.TOOLS / "inferfleet.pyz"
KEY_CHECK = layout.TOOLS / "key-check" / "inferfleet_key_check.py"
RAY_LAUNCHER = layout.TOOLS / "ray-launcher" / "inferfleet_ray_launcher.py"
NFT = Path("/usr/sbin/nft")
# `python -m` imports from the working directory, so it is empty and root's.
WORKING_DIRECTORY = layout.STATE / "empty"
CACHES = Path("/var/cache/inferfleet")
DISPLACED = layout.STATE / "displaced"


def unit_name(deployment: str) -> str:
    return f"inferfleet-{deployment}.service"


def unit_file(deployment: str) -> Path:
    return UNITS / unit_name(deployment)


def secrets_file(deployment: str) -> Path:
    return Path("/etc/inferfleet") / f"{deployment}.env"


def firewall_file(deployment: str) -> Path:
    return Path("/etc/inferfleet") / f"{deployment}.nft"
