"""What the planning knows of one host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...host.base.endpoints import Endpoint
from ...host.serve.shapes import Target
from ...host.status.survey import Survey
from ..release.desired import Desired
from .changes import Change


@dataclass(frozen=True)
class Member:
    """A host that this run has surveyed."""

    desired: Desired
    survey: Survey
    change: Change | None
    """None if the host stays as it is."""
    standby: Target | None = None
    """In a rollback that passes this host by: the release that it restarts, if its group goes back."""

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        return dict(self.survey["installed"].get("endpoints", {}))

    @property
    def answering(self) -> list[str]:
        return [name for name, server in self.survey["servers"].items() if server["answering"]]

    @property
    def in_doubt(self) -> list[str]:
        return [name for name, one in self.survey["servers"].items() if one.get("may_serve") and not one["answering"]]

    def may_serve(self, deployments: Sequence[str], gateway_counts: bool) -> list[str]:
        """Those that need a lease. A server that was down may be back by its wave, which only a gateway would know."""
        down = [name for name, server in self.survey["servers"].items() if gateway_counts and not server["running"]]
        return sorted(set(deployments) & {*self.answering, *self.in_doubt, *down} & self.endpoints.keys())
