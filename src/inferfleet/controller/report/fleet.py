"""The report: its hosts, and what shows only across them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import get_args

from ...host.base.endpoints import Replica
from ...host.base.errors import FindingFields
from .shapes import CardMemory, Difference, HostCondition, HostEntry, ModelEntry, Report
from .wording import cards_in_words

FORMAT = 1
"""The report's own version. It does not follow those of the records on hosts."""
STATES: tuple[HostCondition, ...] = get_args(HostCondition)


def describe_fleet(hosts: Sequence[HostEntry], in_inventory: int, now: datetime) -> Report:
    hosts = _as_routed(hosts)
    counts = Counter(host["state"] for host in hosts)
    return {
        "format": FORMAT,
        "time": now.isoformat(timespec="seconds"),
        "hosts_in_inventory": in_inventory,
        "states": {state: counts[state] for state in STATES if counts[state]},
        "models": _models(hosts),
        "card_memory": _card_memory(hosts),
        "differences": list(_differences(hosts)),
        "hosts": hosts,
    }


def _as_routed(hosts: Sequence[HostEntry]) -> list[HostEntry]:
    """A server that answers is ready only if each gateway that we could ask sends it requests."""
    gateways = {
        host["name"]: {(route["host"], route["deployment"]): route for route in host["routes"]}
        for host in hosts
        if host["routes"] is not None
    }
    routed: list[HostEntry] = []
    for host in hosts:
        deployments, findings = dict(host["deployments"]), []
        for name in (name for name, one in host["deployments"].items() if one["state"] == "ready"):
            for gateway, routes in gateways.items():
                if cause := _obstacle(routes.get((host["name"], name))):
                    deployments[name] = {**deployments[name], "state": "drained"}
                    findings.append(
                        FindingFields(kind="route", subject=name, cause=f"{cause} on the gateway {gateway}")
                    )
        is_worse = findings and host["state"] in ("ok", "outdated", "drifted")
        state: HostCondition = "drained" if is_worse else host["state"]
        findings = findings + host["findings"] if is_worse else host["findings"] + findings
        routed.append({**host, "state": state, "deployments": deployments, "findings": findings})
    return routed


def _obstacle(route: Replica | None) -> str | None:
    if route is None:
        return "is not registered"
    if route["drained_by"]:
        return f"is drained by {route['drained_by']}"
    return None if route["ready"] else "fails its health check"


def _models(hosts: Sequence[HostEntry]) -> list[ModelEntry]:
    replicas: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for host in hosts:
        for deployment in host["deployments"].values():
            for model in deployment["models"]:
                replicas[model].append((host["name"], deployment["state"]))
    return [
        {
            "name": model,
            "ready": sum(state == "ready" for _, state in found),
            "replicas": len(found),
            "not_ready": [{"host": host, "state": state} for host, state in found if state != "ready"],
        }
        for model, found in sorted(replicas.items())
    ]


def _card_memory(hosts: Sequence[HostEntry]) -> list[CardMemory]:
    kinds: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for host in hosts:
        for card in host["cards"]:
            if card["memory_total_mib"] and card["memory_used_mib"] is not None:
                kinds[host["vendor"] or "", card["model"]].append((card["memory_used_mib"], card["memory_total_mib"]))
    return [
        {
            "vendor": vendor,
            "model": model,
            "cards": len(cards),
            "used_mib": sum(used for used, _ in cards),
            "total_mib": sum(total for _, total in cards),
            "least_free_mib": min(total - used for used, total in cards),
        }
        for (vendor, model), cards in sorted(kinds.items())
    ]


def _differences(hosts: Sequence[HostEntry]) -> Iterator[Difference]:
    """Each trait on which a group disagrees."""
    holders: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host in hosts:
        for trait, value in _traits(host) if host["release"] else ():
            holders[host["group"], trait][value or "none"].append(host["name"])
    for (group, trait), values in holders.items():
        ranked = sorted(values.items(), key=lambda item: -len(item[1]))
        if len(ranked) > 1:
            usual = ranked.pop(0) if len(ranked[0][1]) > len(ranked[1][1]) else None
            yield {
                "group": group,
                "trait": trait,
                "usual": {"value": usual[0], "count": len(usual[1])} if usual else None,
                "others": [{"value": value, "hosts": names} for value, names in ranked],
            }


def _traits(host: HostEntry) -> Iterator[tuple[str, str | None]]:
    yield "cards", cards_in_words(host["vendor"], [card["model"] for card in host["cards"]])
    yield "driver", host["driver"]
    yield "engine", host["engine"]
    # The hash tells two revisions of a bundle apart.
    yield "bundles", host["patches"] and f"{', '.join(host['bundles'])} ({host['patches']})"
    yield "models", ", ".join(host["models"])
    for name, deployment in host["deployments"].items():
        if deployment["flags"]:
            yield f"flags of {name}", " ".join(deployment["flags"])
