"""Storing a release beside the live one, and working out what a switch to it must restart."""

from __future__ import annotations

import hashlib
from typing import Collection, Mapping, cast

from ..base import systemd
from ..base.errors import InputError
from ..base.results import Result
from ..driver.units import BOOT_UNIT
from . import firewall, group_identity, keys, paths, stamps, takeover, tool, unit_files
from .release import Release
from .shapes import Target
from .state import HostState


class Staged(Result):
    release: Target


def stage(release: Release, zipapp: bytes, *, restart: Collection[str], take_over: bool, check: bool) -> Staged:
    state = HostState.load()
    _require_free_units(state, release)
    foreign = takeover.servers_in_the_way(release, state, consent=take_over)
    diffs = unit_files.diffs(state, release)
    changed = not release.is_saved
    if not check:
        tool.stage(zipapp)
        release.save()
    staged: Target = {
        **describe(state, release, restart),
        "tool": hashlib.sha256(zipapp).hexdigest(),
        "changes_units": bool(diffs) and not _only_own_files_change(state, release),
        "takes_over": bool(foreign),
        "replaces_keys": replaced_keys(release.secrets),
        "is_current": release.id == state.current,
    }
    if release.span and not check:
        if release.span["firewall"]:
            firewall.require_nft(release.span["deployment"])
        staged["span"]["likeness"].update(group_identity.as_staged(release))
    return {"changed": changed or bool(diffs), "diff": diffs, "release": staged}


def describe(state: HostState, release: Release, restart: Collection[str] = ()) -> Target:
    installed = state.installed_release()
    stops = set(installed.deployments if installed else state.unrecorded()) - set(release.deployments)
    stops.update(state.unproved)
    for name in release.deployments:
        unit = systemd.show(paths.unit_name(name))
        if name in restart or not unit.running or stamps.outdated_parts(release, name, unit):
            stops.add(name)
    target = cast(Target, release.summary())
    if release.span:
        target["span"].update({"release": release.id, "likeness": group_identity.as_recorded(release)})
    return {
        **target,
        "stops": sorted(stops),
        "cards": sorted(
            card for name in stops & set(release.deployments) for card in release.deployments[name]["cards"]
        ),
        "patch_request": release.patch_request,
    }


def _only_own_files_change(state: HostState, release: Release) -> bool:
    installed = state.installed_release()
    if installed is None or _chosen_files(installed) != _chosen_files(release) or unit_files.diffs(state, installed):
        return False
    return all(stamps.have_same_settings(installed, release, name) for name in release.deployments)


def _chosen_files(release: Release) -> set[str]:
    """Which file holds a key is inferfleet's own affair."""
    own = {str(place(name)) for name in release.deployments for place in (paths.secrets_file, paths.keys_file)}
    return release.files.keys() - own


def replaced_keys(wanted: Mapping[str, Mapping[str, str]]) -> list[str]:
    installed = HostState.load().installed_release()
    before = {name: keys.among(secrets) for name, secrets in (installed.secrets if installed else {}).items()}
    after = {name: keys.among(secrets) for name, secrets in wanted.items()}
    return [name for name in after if after[name] and before.get(name) and after[name].isdisjoint(before[name])]


def _require_free_units(state: HostState, release: Release) -> None:
    for name in release.deployments:
        path = paths.unit_file(name)
        if path.name == BOOT_UNIT and path.exists() and str(path) not in state.files:
            raise InputError(f"serve_deployments.{name}: {path.name} loads this host's driver. Rename the deployment.")
