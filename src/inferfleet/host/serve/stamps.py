"""What a server was started with. Comparing stamps needs no clock, so a clock that steps cannot hide a change."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterable, Mapping, TypedDict

from ..base import layout, systemd
from ..base.files import sha256_json
from ..base.records import RecordKind
from ..base.secrets import is_secret, was_always_secret
from ..engine import api as engine
from ..model import api as model
from ..patch import api as patch
from . import paths, unit_files
from .release import Release
from .state import HostState

FOLDER = layout.STATE / "started"
PATCHED, ENGINE_DRIFT = "patched files", "engine's files"
# Every guard notes these. A part that is added later is compared only once a guard has noted it.
FIRST_PARTS = ("unit", "engine", "model", PATCHED)
# The keys of a deployment that reach its unit only through `command` and `env`, or not at all.
NOT_IN_UNIT = {"model", "models", "devices", "cards_needed", "entrypoint", "flags"}
NOT_IN_UNIT |= {"probes", "liveness", "forbid_log", "start_timeout"}


class Start(TypedDict):
    invocation: str
    stamp: dict[str, str | None]


class StartSettings(TypedDict):
    """Outlives the release that a server was started from, once inferfleet has rewritten the server's unit."""

    invocation: str
    settings: str


STARTS = RecordKind("start's stamp", Start, defaults={"invocation": "", "stamp": {}}, disposable=True)
START_SETTINGS = RecordKind("start's settings", StartSettings, disposable=True)


def record_start(release: Release, name: str, invocation: str, drift: str | None = None) -> None:
    """Called by the guard. The unit's files count as they are on the disk, not as they should be."""
    on_disk = {path: unit_files.text_on_disk(Path(path)) for path in _unit_texts(release, name)}
    on_disk.update({str(path): "" for path in unit_files.drop_ins(name)})
    stamp = _stamp(release, name, on_disk)
    # Then systemd is starting the unit from some earlier text.
    if systemd.show(paths.unit_name(name)).needs_reload:
        stamp["unit"] = None
    if drift:
        stamp[ENGINE_DRIFT] = drift
    STARTS.replace(FOLDER / f"{name}.json", {"invocation": invocation, "stamp": stamp})


def has_passed_its_guard(name: str, unit: systemd.Unit) -> bool:
    start = STARTS.load(FOLDER / f"{name}.json")
    return start is not None and start["invocation"] == unit.invocation


def outdated_parts(release: Release, name: str, unit: systemd.Unit) -> list[str]:
    """Which of the things that the running server uses differ from `release`'s, so that it must restart."""
    start = STARTS.load(FOLDER / f"{name}.json")
    if start is None or start["invocation"] != unit.invocation:
        return ["unit"]
    noted, wanted = start["stamp"], _stamp(release, name, _unit_texts(release, name))
    if noted.get(PATCHED) == _first_stamp_of_patches():
        wanted[PATCHED] = noted[PATCHED]
    parts = [part for part in wanted if (part in noted or part in FIRST_PARTS) and noted.get(part) != wanted[part]]
    # Putting an edited file back does not take it out of a process.
    if ENGINE_DRIFT in noted and "engine" not in parts and noted[ENGINE_DRIFT] != engine_drift(release):
        parts.append(ENGINE_DRIFT)
    return [part for part in parts if part != "unit" or not is_waiting(release, name)]


def engine_drift(release: Release) -> str | None:
    """A hash of how the engine now differs from its record, if it does."""
    found = engine.findings(release.engine)
    return sha256_json(sorted(map(str, found))) if found else None


def has_engine_and_model_of(release: Release) -> bool:
    """Whether every server was last started with them."""
    for name in release.deployments:
        noted = (STARTS.load(FOLDER / f"{name}.json") or Start(invocation="", stamp={}))["stamp"]
        if (noted.get("engine"), noted.get("model")) != (
            engine.stamp(release.engine),
            model.stamp(release.model, name),
        ):
            return False
    return True


def renew(installed: Release | None) -> None:
    """Before the patches change: bring the first guard's stamps, which cover unchanged files too, to today's form."""
    for name in installed.deployments if installed and installed.is_patched_in_place else ():
        start = STARTS.load(FOLDER / f"{name}.json")
        if start and _stamp_of_patches() != start["stamp"].get(PATCHED) == _first_stamp_of_patches():
            start["stamp"][PATCHED] = _stamp_of_patches()
            STARTS.save(FOLDER / f"{name}.json", start)


def is_waiting(release: Release, name: str) -> bool:
    """Whether only inferfleet's own templates or helper files have changed in the unit since its last start."""
    start = STARTS.load(FOLDER / f"{name}.json")
    if start is None or _was_started_from(start, release, name):
        return False
    return _uses_settings_of(start, release, name)


def note_waiting(release: Release) -> None:
    """Call it before `release` is installed: only the release that it replaces tells how each server was started."""
    for name in release.deployments:
        if is_waiting(release, name) and (start := STARTS.load(FOLDER / f"{name}.json")):
            noted = StartSettings(invocation=start["invocation"], settings=settings_of(release, name))
            START_SETTINGS.replace(_settings_path(name), noted)


def have_same_settings(older: Release, release: Release, name: str) -> bool:
    """Leaving an image's secret out of the unit is inferfleet's own change, so it does not count."""
    of_image = _secrets_of_older_units(older.engine["container"]["env"] if "container" in older.engine else {})
    ignored = {key: value for key, value in of_image.items() if key not in release.secrets[name]}
    return settings_of(older, name, ignored) == settings_of(release, name, ignored)


def settings_of(release: Release, name: str, ignored_env: Mapping[str, str] | None = None) -> str:
    """A hash of all that the inventory and the host put into a unit, whatever template renders it."""
    settings = {key: value for key, value in release.deployments[name].items() if key not in NOT_IN_UNIT}
    # A release has the service's user nowhere else.
    users = re.findall(r"^User=.*", release.files[str(paths.unit_file(name))]["text"], re.MULTILINE)
    secrets = dict(release.secrets[name])
    # Moving a secret out of the unit is inferfleet's own change, so it counts where it used to stand.
    moved = {key: secrets.pop(key) for key in _secrets_of_older_units(secrets)}
    if moved or ignored_env:
        env = {**release.deployments[name]["env"], **moved}
        settings["env"] = dict(env.items() - (ignored_env or {}).items())
    return sha256_json([settings, secrets, users])


def _secrets_of_older_units(env: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in env.items() if is_secret(key, value) and not was_always_secret(key, value)}


def _uses_settings_of(start: Start, release: Release, name: str) -> bool:
    installed = HostState.load().installed_release()
    if installed and name in installed.deployments and _was_started_from(start, installed, name):
        return have_same_settings(installed, release, name)
    noted = START_SETTINGS.load(_settings_path(name))
    if noted is None or noted["invocation"] != start["invocation"]:
        return False
    return noted["settings"] == settings_of(release, name)


def _settings_path(name: str) -> Path:
    return FOLDER / "settings" / f"{name}.json"


def _was_started_from(start: Start, release: Release, name: str) -> bool:
    return start["stamp"].get("unit") == sha256_json(_unit_texts(release, name))


def _unit_texts(release: Release, name: str) -> dict[str, str]:
    return {path: file["text"] for path, file in release.files.items() if name in file["used_by"]}


def _stamp(release: Release, name: str, unit: Mapping[str, str | None]) -> dict[str, str | None]:
    return {
        "unit": sha256_json(unit),
        "engine": engine.stamp(release.engine),
        "model": model.stamp(release.model, name),
        PATCHED: _stamp_of_patches() if release.is_patched_in_place else None,
    }


def _stamp_of_patches() -> str:
    return _versions(patch.served_files(layout.PATCH_STATE, changed_only=True))


def _first_stamp_of_patches() -> str:
    return _versions(patch.served_files(layout.PATCH_STATE))


def _versions(files: Iterable[Path]) -> str:
    return sha256_json({str(path): _version_of(path) for path in files})


def _version_of(path: Path) -> list[int] | None:
    try:
        status = path.lstat()
    except FileNotFoundError:
        return None
    # ctime, because nobody can set it back after an edit.
    return [status.st_ino, status.st_ctime_ns]
