"""What the inventory says that gateways should route to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ...host.base.endpoints import Route
from ...host.base.errors import InputError
from ...host.base.records import Json
from ..base.variables import Variables
from ..release.desired import place_in_fleet


def wanted_routes(hosts: Sequence[str], hostvars: Json) -> dict[str, Route]:
    places = {host: _place(host, hostvars[host]) for host in hosts}
    return {host: {"address": place["address"], "endpoints": place["endpoints"]} for host, place in places.items()}


def _place(host: str, variables: Json) -> Route:
    if "inferfleet_desired" in variables:
        return cast(Route, variables["inferfleet_desired"]["fleet"])
    try:
        return place_in_fleet(Variables.of(variables))
    except InputError as error:
        raise InputError(
            f"Gateways route to the whole fleet, and the inventory is wrong for {host}:\n{error}"
        ) from error
