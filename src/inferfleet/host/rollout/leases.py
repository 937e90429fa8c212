"""On the coordinator: counting the ready replicas and claiming some of them, as one locked step."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Collection, Sequence

from ..base import layout
from ..base.records import Json, load_record, locked, save_record
from ..gateway import api as gateway
from ..serve.client import Client
from .capacity import shortfalls

PATH = layout.STATE / "leases.json"
HEALTH_CHECKS_AT_ONCE = 32


def claim(host: str, run: Json, wanted: Json, ended_owners: Collection[str], *, check: bool) -> Json:
    """`wanted` is {deployments, minimums, allow_downtime, group, replicas}; without `replicas`, this gateway's."""
    with locked(PATH):
        leases = {name: lease for name, lease in _live_leases().items() if lease["owner"] not in ended_owners}
        holder = leases.pop(host, {"owner": run["owner"]})["owner"]
        if holder != run["owner"]:
            return {"granted": False, "holders": [holder], "msg": f"{host} is being switched by {holder}"}
        short = shortfalls(
            gateway.replicas() if wanted["replicas"] is None else _with_health(wanted["replicas"]),
            host,
            wanted["deployments"],
            minimums=wanted["minimums"],
            away={name: lease["deployments"] for name, lease in leases.items()},
            allow_downtime=wanted["allow_downtime"],
            group=wanted.get("group", ()),
        )
        if short:
            away = "".join(f"; {name} is being switched by {lease['owner']}" for name, lease in leases.items())
            message = f"{host} cannot be spared: {'; '.join(map(str, short))}{away}"
            return {"granted": False, "holders": [lease["owner"] for lease in leases.values()], "msg": message}
        expires = time.time() + run["lease_seconds"]
        leases[host] = {"owner": run["owner"], "deployments": wanted["deployments"], "expires": expires}
        if not check:
            save_record(PATH, {"leases": leases})
        return {"granted": True, "changed": True, "diff": {"prepared": f"lease {host} to {run['owner']}"}}


def release(host: str, run: Json, *, check: bool) -> Json:
    with locked(PATH):
        leases = _live_leases()
        if host not in leases or leases.pop(host)["owner"] != run["owner"]:
            return {}
        if not check:
            save_record(PATH, {"leases": leases})
        return {"changed": True, "diff": {"prepared": f"end the lease on {host}"}}


def _live_leases() -> Json:
    leases = (load_record(PATH) or {"leases": {}})["leases"]
    return {host: lease for host, lease in leases.items() if lease["expires"] > time.time()}


def _with_health(replicas: Sequence[Json]) -> list[Json]:
    def ask(replica: Json) -> Json:
        if "ready" in replica:
            return replica
        clients = (Client(replica["address"], replica["port"], tls=tls) for tls in (False, True))
        return {**replica, "ready": any(client.healthy() for client in clients)}

    with ThreadPoolExecutor(HEALTH_CHECKS_AT_ONCE) as pool:
        return list(pool.map(ask, replicas))
