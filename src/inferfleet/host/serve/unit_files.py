"""A release's files on the disk: how they differ, and putting them right."""

from __future__ import annotations

import grp
import pwd
import shutil
import stat
import time
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from ..base import systemd
from ..base.errors import Finding
from ..base.files import make_directory, write_atomic
from ..base.results import Diff
from . import paths
from .release import Release
from .shapes import ReleaseFile
from .state import HostState


def text_on_disk(path: Path) -> str | None:
    return path.read_bytes().decode(errors="replace") if path.is_file() else None


def drop_ins(name: str) -> list[Path]:
    # systemd also reads the folder of each prefix of the name that ends in a dash.
    names = [name, "", *(name[: index + 1] for index, character in enumerate(name) if character == "-")]
    folders = {root / f"{paths.unit_name(prefix)}.d" for root in paths.DROP_IN_ROOTS for prefix in names}
    return sorted(path for folder in folders for path in folder.glob("*.conf"))


def boot_units(files: Iterable[str]) -> list[str]:
    """The units that must be enabled."""
    units = (Path(path) for path in files)
    return [unit.name for unit in units if unit.parent == paths.UNITS and unit != paths.WATCHDOG_SERVICE]


def findings(release: Release) -> Iterator[Finding]:
    for path, file in release.files.items():
        if cause := _difference(Path(path), file):
            yield Finding("unit", path, cause)
    for name in release.deployments:
        for drop_in in drop_ins(name):
            yield Finding("unit", str(drop_in), f"overrides the unit. Move it to serve_deployments.{name}.systemd")
    for unit in map(systemd.show, boot_units(release.files)):
        if not unit.enabled:
            yield Finding("unit", unit.name, "is not enabled, so it would not start after a reboot")
        if unit.needs_reload:
            yield Finding("unit", unit.name, "was loaded by systemd before its file last changed")
        if unit.name == paths.WATCHDOG_TIMER.name and not unit.running:
            yield Finding("unit", unit.name, f"is {unit.state}")


def diffs(state: HostState, release: Release) -> list[Diff]:
    """What `install` would change, as Ansible shows it."""
    shown: list[Diff] = []
    for path in _unwanted(state, release):
        shown.append({"prepared": f"remove {path}\n"})
    for name, file in release.files.items():
        if not _difference(Path(name), file):
            continue
        if file["mode"] & stat.S_IROTH:
            before = release.redact(text_on_disk(Path(name)) or "")
            shown.append({"before_header": name, "after_header": name, "before": before, "after": file["text"]})
        else:
            shown.append({"prepared": f"write {name} (secret)\n"})
    return shown


def install(state: HostState, release: Release | None) -> list[str]:
    """Put `release`'s files in place, or with None remove ours. Returns notes for the operator."""
    files = release.files if release else {}
    unwanted = _unwanted(state, release)
    state.files = sorted({*state.files, *files})
    state.save()
    # A change of patches alone spares the drained host two reloads of systemd.
    is_in_place = release and not unwanted and not any(findings(release))
    notes = [] if is_in_place else _replace_files(state, files, unwanted)
    state.files, state.installed = sorted(files), release.id if release else None
    state.save()
    return notes


def _replace_files(state: HostState, files: Mapping[str, ReleaseFile], unwanted: list[Path]) -> list[str]:
    notes = []
    for path in unwanted:
        if path.name in boot_units([str(path)]):
            systemd.systemctl("disable", "--now", path.name, timeout=3600)
        if str(path) in state.files:
            path.unlink()
        else:
            notes.append(f"{path} overrode the unit, and was moved to {_displace(path)}")
    for name, file in files.items():
        if _difference(Path(name), file):
            write_atomic(Path(name), file["text"].encode(), file["mode"], _group(file))
    systemd.systemctl("daemon-reload")
    if units := boot_units(files):
        systemd.systemctl("enable", *units)
    if paths.WATCHDOG_TIMER.name in units:
        systemd.systemctl("start", paths.WATCHDOG_TIMER.name)
    return notes


def _unwanted(state: HostState, release: Release | None) -> list[Path]:
    dropped = [Path(path) for path in state.files if not (release and path in release.files)]
    overrides = [path for name in (release.deployments if release else ()) for path in drop_ins(name)]
    return [path for path in dict.fromkeys(dropped + overrides) if path.exists()]


def _difference(path: Path, file: ReleaseFile) -> str | None:
    text = text_on_disk(path)
    if text is None:
        return "is missing"
    if text != file["text"]:
        return "was edited"
    status = path.stat()
    if (status.st_uid, stat.S_IMODE(status.st_mode)) != (0, file["mode"]):
        return f"should be root's with mode {file['mode']:04o}"
    return None if _group(file) in (-1, status.st_gid) else f"should belong to the group of {file['reader']}"


def _group(file: ReleaseFile) -> int:
    user, _, group = file.get("reader", "").partition(":")
    try:
        if group:
            return int(group) if group.isdigit() else grp.getgrnam(group).gr_gid
        return (pwd.getpwuid(int(user)) if user.isdigit() else pwd.getpwnam(user)).pw_gid
    except KeyError:
        # The file has no reader, or in a dry run that is yet to be made.
        return -1


def _displace(path: Path) -> Path:
    make_directory(paths.DISPLACED, 0o700)
    target = paths.DISPLACED / f"{time.strftime('%Y%m%dT%H%M%S')}{str(path).replace('/', '-')}"
    shutil.move(str(path), target)
    if not any(path.parent.iterdir()):
        path.parent.rmdir()
    return target
