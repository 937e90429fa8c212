"""What the disk tells of a host whose records are lost."""

from __future__ import annotations

from pathlib import Path

from ..base import layout
from ..base.records import from_stored
from ..patch import api as patch
from ..patch.request import Request
from . import paths, release
from .release import Release


def deployments_on_disk() -> list[str]:
    names = (path.stem[len("inferfleet-") :] for path in paths.UNITS.glob(paths.unit_name("*")))
    # The gateway's and the driver's units have such names too, and no guard.
    return sorted(name for name in names if f" guard {name} " in _text(paths.unit_file(name)))


def files_on_disk() -> list[str]:
    """Those that a release may have written."""
    places = (paths.unit_file, paths.secrets_file, paths.keys_file, paths.firewall_file)
    own = [place(name) for name in deployments_on_disk() for place in places]
    shared = [paths.WATCHDOG_SERVICE, paths.WATCHDOG_TIMER, paths.KEY_CHECK, paths.RAY_LAUNCHER] if own else []
    return sorted(str(path) for path in own + shared if path.exists())


def release_on_disk() -> Release | None:
    """The newest stored release whose units and patches are in place, and if possible that the servers started with."""
    # It reads the host's state, which is rebuilt here.
    from .stamps import has_engine_and_model_of

    names = deployments_on_disk()
    found = [one for one in release.stored() if sorted(one.deployments) == names and _is_in_place(one)] if names else []
    return max(reversed(found), key=has_engine_and_model_of, default=None)


def _is_in_place(stored: Release) -> bool:
    is_patched = from_stored(Request, stored.patch_request).digest == patch.applied_request(layout.PATCH_STATE)
    return (is_patched or not stored.is_patched_in_place) and all(
        _text(Path(path)) == file["text"] for path, file in stored.files.items()
    )


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""
