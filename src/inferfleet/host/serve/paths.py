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
TOOL = layout.TOOL
KEY_CHECK = layout.TOOLS / "key-check" / "inferfleet_key_check.py"
RAY_LAUNCHER = layout.TOOLS / "ray-launcher" / "inferfleet_ray_launcher.py"
NFT = Path("/usr/sbin/nft")
WORKING_DIRECTORY = layout.WORKING_DIRECTORY
CACHES = layout.CACHES
DISPLACED = layout.STATE / "displaced"


def unit_name(deployment: str) -> str:
    return f"inferfleet-{deployment}.service"


def unit_file(deployment: str) -> Path:
    return UNITS / unit_name(deployment)


def secrets_file(deployment: str) -> Path:
    return Path("/etc/inferfleet") / f"{deployment}.env"


def keys_file(deployment: str) -> Path:
    """Beside the key check, which a container has mounted."""
    return KEY_CHECK.with_name(f"{deployment}.keys")


def firewall_file(deployment: str) -> Path:
    return Path("/etc/inferfleet") / f"{deployment}.nft"
