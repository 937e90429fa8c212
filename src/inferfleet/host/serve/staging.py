"""Storing a release beside the live one, and working out what a switch to it must restart."""

from __future__ import annotations

import hashlib
from typing import Collection

from ..base import systemd
from ..base.records import Json
from . import firewall, group_identity, paths, stamps, takeover, tool, unit_files
from .release import Release
from .state import HostState


def stage(release: Release, zipapp: bytes, *, restart: Collection[str], take_over: bool, check: bool) -> Json:
    state = HostState.load()
    foreign = takeover.servers_in_the_way(release, state, consent=take_over)
    diffs = unit_files.diffs(state, release)
    changed = not release.is_saved
    if not check:
        tool.stage(zipapp)
        release.save()
    staged = {
        **describe(state, release, restart),
        "tool": hashlib.sha256(zipapp).hexdigest(),
        "changes_units": bool(diffs),
        "takes_over": bool(foreign),
    }
    if release.span and not check:
        if release.span["firewall"]:
            firewall.require_nft(release.span["deployment"])
        staged["span"]["likeness"].update(group_identity.as_staged(release))
    return {"changed": changed or bool(diffs), "diff": diffs, "release": staged}


def describe(state: HostState, release: Release, restart: Collection[str] = ()) -> Json:
    """`stops` names the deployments that a switch to `release` starts, restarts or removes."""
    installed = state.installed_release()
    stops = set(installed.deployments if installed else ()) - set(release.deployments)
    stops.update(state.unproved)
    for name in release.deployments:
        unit = systemd.show(paths.unit_name(name))
        if name in restart or not unit.running or stamps.outdated_parts(release, name, unit):
            stops.add(name)
    summary = release.summary()
    if release.span:
        summary["span"].update(release=release.id, likeness=group_identity.as_recorded(release))
    return {
        **summary,
        "stops": sorted(stops),
        "cards": sorted(
            card for name in stops & set(release.deployments) for card in release.deployments[name]["cards"]
        ),
        "patch_request": release.patch_request,
    }
