"""What the inventory says that gateways should route to, and what clients should get there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ...host.base.endpoints import Route
from ...host.base.errors import InputError
from ...host.base.records import Json
from ...host.gateway.proof import ANY_MODEL, ModelCheck
from ..base.variables import Variables, read_settings
from ..release.desired import place_in_fleet
from ..settings import rollout, serve


def wanted_routes(hosts: Sequence[str], hostvars: Json) -> dict[str, Route]:
    places = {host: _place(host, hostvars[host]) for host in hosts}
    return {host: {"address": place["address"], "endpoints": place["endpoints"]} for host, place in places.items()}


def model_checks(hosts: Sequence[str], hostvars: Json, gateway_key: object) -> dict[str, ModelCheck]:
    """A gateway without a key passes on the client's, which is then the deployment's."""

    def check(deployment: serve.Deployment, keys: Sequence[str], minimum: str) -> ModelCheck:
        probe = deployment.liveness.compile(ANY_MODEL)
        return {
            "path": probe["path"],
            "request": probe["request"],
            "seconds": probe["max_seconds"],
            "key": str(gateway_key) if gateway_key else next(iter(keys), None),
            "minimum": deployment.min_ready or minimum,
        }

    checks: dict[str, ModelCheck] = {}
    shared: list[str] = []
    for host in hosts:
        variables = Variables.of(hostvars[host])
        try:
            settings = read_settings("serve", serve.Settings, variables)
            # By now, a host of this run has facts whose names would pass for misspelt variables.
            compiled = hostvars[host].get("inferfleet_desired", {}).get("rollout")
            minimum = (
                compiled["min_ready"] if compiled else read_settings("rollout", rollout.Settings, variables).min_ready
            )
        except InputError as error:
            raise InputError(
                f"Gateways serve the whole fleet, but the inventory is wrong for {host}:\n{error}"
            ) from error
        shared = serve.all_keys(settings.api_key, settings.api_keys)
        for name, deployment in settings.serving.items():
            own = check(deployment, settings.keys_of(deployment), minimum)
            checks |= dict.fromkeys(deployment.served_names(name), own)
    return {**checks, ANY_MODEL: check(serve.Deployment.model_validate({"model": "/"}), shared, "1")}


def _place(host: str, variables: Json) -> Route:
    if "inferfleet_desired" in variables:
        return cast(Route, variables["inferfleet_desired"]["fleet"])
    try:
        return place_in_fleet(Variables.of(variables))
    except InputError as error:
        raise InputError(
            f"Gateways route to the whole fleet, and the inventory is wrong for {host}:\n{error}"
        ) from error
