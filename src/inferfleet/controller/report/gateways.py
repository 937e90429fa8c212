"""Laying a gateway's fault at its own door, though another host's task met it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...host.base.records import Json
from ..rollout.progress import cause_of


def faults(calls: Sequence[Json]) -> dict[str, str]:
    """By gateway, from the results of a task that loops over them."""
    found = {}
    for call in calls:
        if call.get("unreachable") or call.get("failed") or ("msg" in call and "findings" not in call):
            found[str(call["item"])] = cause_of(call)
        elif call.get("findings"):
            found[str(call["item"])] = "\n".join(call["findings"])
    return found


def faults_to_report(calls: Sequence[Json], host: str, active: Sequence[str]) -> list[str]:
    """A gateway reports its own, and the first active host those of the others."""
    found = faults(calls).items()
    return [f"{name}: {text}" for name, text in found if host == (name if name in active else active[0])]


def hosts_down(hosts: Sequence[str], hostvars: Mapping[str, Json]) -> list[str]:
    """Those whose own survey has a server that does not answer."""
    servers = {host: hostvars[host].get("verify_survey", {}).get("servers", {}) for host in hosts}
    return [host for host, found in servers.items() if not all(server["answering"] for server in found.values())]
