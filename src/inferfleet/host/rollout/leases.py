"""On the coordinator: counting the ready replicas and claiming some of them, as one locked step."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Collection, Sequence, TypedDict

from ..base import layout
from ..base.capacity import shortfalls
from ..base.endpoints import Replica
from ..base.records import RecordKind, locked
from ..base.results import Result
from ..gateway import api as gateway
from ..serve.client import Client

PATH = layout.STATE / "leases.json"
HEALTH_CHECKS_AT_ONCE = 32


class Run(TypedDict):
    owner: str
    lease_seconds: int


class Wanted(TypedDict):
    deployments: list[str]
    minimums: dict[str, str]
    allow_downtime: bool
    group: list[str]
    replicas: list[Replica] | None
    """None stands for this gateway's."""


class Grant(Result, total=False):
    granted: bool
    holders: list[str]
    msg: str


class Lease(TypedDict):
    owner: str
    deployments: list[str]
    expires: float


class Leases(TypedDict):
    leases: dict[str, Lease]


RECORD = RecordKind("list of leases", Leases, defaults={"leases": {}}, tables={"leases": Lease}, disposable=True)


def claim(host: str, run: Run, wanted: Wanted, ended_owners: Collection[str], *, check: bool) -> Grant:
    with locked(PATH):
        leases = {name: lease for name, lease in _live_leases().items() if lease["owner"] not in ended_owners}
        holder = leases.pop(host)["owner"] if host in leases else run["owner"]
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
            RECORD.save(PATH, {"leases": leases})
        return {"granted": True, "changed": True, "diff": {"prepared": f"lease {host} to {run['owner']}"}}


def release(host: str, run: Run, *, check: bool) -> Result:
    with locked(PATH):
        leases = _live_leases()
        if host not in leases or leases.pop(host)["owner"] != run["owner"]:
            return {}
        if not check:
            RECORD.save(PATH, {"leases": leases})
        return {"changed": True, "diff": {"prepared": f"end the lease on {host}"}}


def _live_leases() -> dict[str, Lease]:
    leases = (RECORD.load(PATH) or Leases(leases={}))["leases"]
    return {host: lease for host, lease in leases.items() if lease["expires"] > time.time()}


def _with_health(replicas: Sequence[Replica]) -> list[Replica]:
    def ask(replica: Replica) -> Replica:
        if "ready" in replica:
            return replica
        clients = (Client(replica["address"], replica["port"], tls=tls) for tls in (False, True))
        return {**replica, "ready": any(client.healthy() for client in clients)}

    with ThreadPoolExecutor(HEALTH_CHECKS_AT_ONCE) as pool:
        return list(pool.map(ask, replicas))
