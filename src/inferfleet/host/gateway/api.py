"""What a rollout asks of a gateway. Each call takes the gateway's lock itself."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Callable, Collection, Iterable, Mapping, Sequence, TypedDict

from ..base import endpoints as shared
from ..base import layout
from ..base.capacity import shortfalls
from ..base.endpoints import AWAY, OPERATOR, Replica, Route
from ..base.errors import FleetError, InputError
from ..base.results import Diff, Result
from . import live, notes
from .control import Control, wait_for
from .registry import Endpoint, Entry, Registry, make_entry
from .servers import Servers

HERE = Control(layout.STATE / "gateway", Path("/run/inferfleet-gateway"))
UP_SECONDS = 30
FIRST_CHECK_SECONDS = 5
# As long as a client may take to send its headers.
ROUTING_SECONDS = 60
NOT_SET_UP = (
    "This gateway was never set up, or lost its setup. Run site.yml once with it included (as in `-l gateways`)."
)


class _MayHaveNote(TypedDict, total=False):
    note: notes.Note


class OperatorDrain(_MayHaveNote):
    host: str
    deployment: str
    servers: list[str]


class Absence(TypedDict):
    """Of a host that is to get no traffic, and may be out of reach."""

    minimum: str
    minimums: dict[str, str]
    allow_downtime: bool
    forget: bool


class GatewayResult(Result, total=False):
    operator_drains: list[OperatorDrain]
    replicas: list[Replica]
    unrouted: list[str]
    findings: list[str]


def is_set_up(control: Control = HERE) -> bool:
    return bool(live.load_setup(control))


def replicas(control: Control = HERE) -> list[Replica]:
    """Each endpoint as the live HAProxy has it. If we and an operator both drained one, `drained_by` is our owner."""
    return [_replica(*pair) for pair in _look(control)]


def drain(
    host: str, deployments: Collection[str], owner: str, *, check: bool = False, control: Control = HERE
) -> GatewayResult:
    """Send no new request to these deployments of `host`."""
    if not owner or owner == OPERATOR:
        raise InputError(f"`owner` must name the run that drains, and cannot be {owner!r}.")
    result = _change(control, lambda registry: registry.with_drain(host, deployments, owner), check)
    return {**result, **settled(control, host, check)}


def settled(control: Control, host: str, check: bool) -> GatewayResult:
    """Wait until a drain that was just set holds for every request."""

    def is_idle() -> bool:
        with control.locked():
            return live.old_routes_are_idle(control)

    late = not check and not wait_for(is_idle, ROUTING_SECONDS)
    report = _report(control, [host], check)
    if late:
        report["warnings"].append(
            f"{host}: a client from before the gateway's last reload is still sending its request after "
            f"{ROUTING_SECONDS} s. That request may reach this host in spite of the drain."
        )
    return report


def serve(
    host: str,
    address: str | None,
    endpoints: dict[str, shared.Endpoint],
    *,
    timeout: float = UP_SECONDS,
    stays_away: bool = False,
    check: bool = False,
    control: Control = HERE,
) -> GatewayResult:
    """Route to exactly these endpoints of `host`, lift our drains on it, and wait until HAProxy sees them up."""
    entries = {host: make_entry(host, address, endpoints)}
    away = [host] if stays_away else []
    result = _change(control, lambda old: old.with_entries(entries).without_drains(host).with_away(away), check)

    def down() -> list[Endpoint]:
        own = [(item, servers) for item, servers in _look(control) if item.host == host and item.owner != AWAY]
        return [item for item, servers in own if not servers.is_up(item)]

    if not check and not wait_for(lambda: not down(), timeout) and (missing := down()):
        checks = ", ".join(f"{item.health_url} ({item.deployment})" for item in missing)
        raise FleetError(
            f"{host}: for {timeout:g} s the gateway got no good answer from {checks}. "
            "Check serve_address, the deployment's `host`, and any firewall between the two."
        )
    return {**result, **_report(control, [host], check)}


def register(
    hosts: Mapping[str, Route],
    *,
    absent: Mapping[str, Absence] | None = None,
    check: bool = False,
    control: Control = HERE,
) -> GatewayResult:
    """Set the entries of `hosts`, drain or forget the `absent`, and leave other hosts and all drains as they are."""
    away = absent or {}
    gone = {host: Entry() for host, absence in away.items() if absence["forget"]}
    entries = {**_entries(hosts), **gone}
    if away and control.generation():
        _require_spared(away, replicas(control))
    result = _change(control, lambda registry: registry.with_entries(entries).with_away(away.keys() - gone), check)
    if result["changed"] and not check:
        # An endpoint counts as ready only once it has passed a check.
        wait_for(lambda: all(servers.is_checked(item) for item, servers in _look(control)), FIRST_CHECK_SECONDS)
    # Only this call, which a run makes once, tells of the whole fleet: the controller keeps each host's results.
    found = [] if check and not control.generation() else replicas(control)
    unrouted = {item["host"] for item in found if not item["ready"] and item["drained_by"] != OPERATOR}
    return {**result, **_report(control, hosts, check), "replicas": found, "unrouted": sorted(unrouted)}


def _require_spared(absent: Mapping[str, Absence], found: Sequence[Replica]) -> None:
    for host, absence in absent.items():
        own = [one for one in found if one["host"] == host]
        models = sorted({model for one in own for model in one["models"]})
        if short := shortfalls(
            found,
            host,
            [one["deployment"] for one in own],
            minimums={model: absence["minimums"].get(model, absence["minimum"]) for model in models},
            away={},
            allow_downtime=absence["allow_downtime"],
            group=absent,
        ):
            raise FleetError(
                f"Without {host}, {short[0]}. "
                "Add a replica, or agree to the downtime with `-e rollout_allow_downtime=true`."
            )


def verify(
    hosts: Mapping[str, Route], *, down: Collection[str] = (), away: Collection[str] = (), control: Control = HERE
) -> GatewayResult:
    """What keeps the gateway from routing to exactly these endpoints of `hosts`. It is not blamed for those `down`."""
    hosts = {host: route for host, route in hosts.items() if host not in away}
    entries, seen = _entries(hosts), _look(control)
    pairs = [(item, servers) for item, servers in seen if item.host in hosts]
    routes = _routes(item for item, _ in pairs)
    wanted = _routes(Registry({host: entry for host, entry in entries.items() if entry}).endpoints())
    findings = [
        f"{host}: the gateway routes to {routes[host]}, but should route to {wanted.get(host, 'nothing')}"
        if host in routes
        else f"{host}: the gateway has no route to it"
        for host in hosts
        if routes.get(host) != wanted.get(host)
    ]
    routed = sorted({item.host for item, _ in seen if item.host in away and item.owner != AWAY})
    findings += [f"{host}: it is marked as away, but the gateway has not been told. Run site.yml" for host in routed]
    for item, servers in pairs:
        if item.owner:
            findings.append(f"{item.host}: {item.deployment} is drained by {item.owner}")
        elif not (servers.is_up(item) or servers.operator_drains(item) or item.host in down):
            findings.append(f"{item.host}: {item.deployment} gives the gateway no good answer at {item.health_url}")
    return {**_report(control, hosts, check=False), "findings": findings}


def registry_diff(old: Registry, new: Registry) -> Diff:
    before, after = (json.dumps(asdict(side), indent=1, sort_keys=True, ensure_ascii=False) for side in (old, new))
    return {"before": f"{before}\n", "after": f"{after}\n", "before_header": "registry", "after_header": "registry"}


def _entries(hosts: Mapping[str, Route]) -> dict[str, Entry]:
    given: dict[str, Mapping[str, object]] = {
        host: fields if isinstance(fields, dict) else {} for host, fields in hosts.items()
    }
    return {host: make_entry(host, fields.get("address"), fields.get("endpoints")) for host, fields in given.items()}


def _routes(endpoints: Iterable[Endpoint]) -> dict[str, str]:
    """In words, by host."""
    found: dict[str, list[str]] = {}
    for item in endpoints:
        place = f"{item.target} with TLS" if item.tls else item.target
        found.setdefault(item.host, []).append(f"{item.deployment} ({', '.join(item.models)}) at {place}")
    return {host: " and ".join(routes) for host, routes in found.items()}


def _change(control: Control, edit: Callable[[Registry], Registry], check: bool) -> GatewayResult:
    if not is_set_up(control):
        if check:
            return {"changed": edit(Registry()) != Registry()}
        raise FleetError(NOT_SET_UP)
    with control.locked():
        if not check and not control.generation():
            raise FleetError(live.NOT_RUNNING)
        old = live.load_registry(control)
        new = edit(old)
        changed = live.converge(control, live.load_setup(control), old, new, check=check)
    return {"changed": changed} if new == old else {"changed": changed, "diff": registry_diff(old, new)}


def _look(control: Control) -> list[tuple[Endpoint, Servers]]:
    if not is_set_up(control):
        raise FleetError(NOT_SET_UP)
    with control.locked():
        servers = live.read_servers(control)
        return [(endpoint, servers) for endpoint in live.load_registry(control).endpoints()]


def _replica(endpoint: Endpoint, servers: Servers) -> Replica:
    drained_by = endpoint.owner or (OPERATOR if servers.operator_drains(endpoint) else None)
    return {
        "host": endpoint.host,
        "deployment": endpoint.deployment,
        "models": list(endpoint.models),
        "ready": drained_by is None and servers.is_up(endpoint),
        "drained_by": drained_by,
    }


def _report(control: Control, hosts: Collection[str], check: bool) -> GatewayResult:
    if check and not control.generation():
        # In a dry run the role has only planned to set it up or start it.
        warning = live.NOT_RUNNING if is_set_up(control) else NOT_SET_UP
        return {"operator_drains": [], "warnings": [warning]}
    drains: list[OperatorDrain] = [
        {"host": item.host, "deployment": item.deployment, "servers": [server.path for server in held]}
        for item, servers in _look(control)
        if item.host in hosts and (held := servers.operator_drains(item))
    ]
    noted = notes.load(control)
    for item in drains:
        if note := noted.get(item["host"]):
            item["note"] = note
    return {
        "operator_drains": drains,
        "warnings": [
            f"{item['host']}: an operator drained {item['deployment']} on the gateway, and it stays drained. "
            f"playbooks/undrain.yml lifts that from {', '.join(item['servers'])}."
            for item in drains
            if "note" not in item
        ],
    }
