"""Whether replicas can be spared. The controller plans by this rule, and coordinators and gateways enforce it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from .endpoints import Replica, minimum_of


@dataclass(frozen=True)
class Shortfall:
    model: str
    left: int
    minimum: int
    not_ready: Sequence[str] = field(default=(), compare=False)

    def __str__(self) -> str:
        missing = f" (not ready: {', '.join(self.not_ready)})" if self.not_ready else ""
        return f"{self.model} would have {self.left} ready, below its minimum of {self.minimum}{missing}"


def shortfalls(
    replicas: Sequence[Replica],
    host: str,
    deployments: Collection[str],
    *,
    minimums: Mapping[str, str],
    away: Mapping[str, Collection[str]],
    allow_downtime: bool,
    group: Collection[str] = (),
) -> list[Shortfall]:
    """What draining `deployments` on `host` would do, while other hosts' deployments in `away` are being switched."""
    found = []
    for model, wanted in minimums.items():
        all_replicas = [replica for replica in replicas if model in replica["models"]]
        taken = [one for one in all_replicas if one["host"] == host and one["deployment"] in deployments]
        if not any(replica["ready"] or replica.get("in_doubt") for replica in taken):
            continue
        # Hosts that switch as one stop together, and none can wait for another.
        others = [replica for replica in all_replicas if replica not in taken and replica["host"] not in group]
        staying = [one for one in others if one["deployment"] not in away.get(one["host"], ())]
        left = sum(replica["ready"] for replica in staying)
        minimum = minimum_of(wanted, len(all_replicas))
        # Consent covers only what waiting cannot avoid, so one setting can serve a fleet of large and small models.
        if allow_downtime:
            minimum = min(minimum, left + len(others) - len(staying))
        if left < minimum:
            found.append(Shortfall(model, left, minimum, sorted({one["host"] for one in staying if not one["ready"]})))
    return found
