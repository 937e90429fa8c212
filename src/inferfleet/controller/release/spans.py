"""A deployment that spans hosts, checked against the inventory of its other members."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...host.base.errors import InputError
from ...host.serve.shapes import Span
from ..base.variables import Variables, read_settings
from ..settings import engine, patch, serve

Inventory = Callable[[str], Variables | None]
"""The variables of an inference host, or None if there is no such host."""

SHARED_KEYS = ("span", "model", "host", "port", "args", "entrypoint")


def membership(name: str, variables: Variables, inventory: Inventory) -> Span:
    """This host's rank in the deployment `name`, and each member's address."""
    settings = read_settings("serve", serve.Settings, variables)
    host, hosts = str(variables.render("inventory_hostname")), settings.deployments[name].hosts
    where = f"serve_deployments.{name}.span.hosts"
    if host not in hosts:
        raise InputError(f"{where} does not name this host. Add it, or give the deployment only to {', '.join(hosts)}.")
    addresses = []
    for member in hosts:
        theirs = variables if member == host else inventory(member)
        if theirs is None:
            raise InputError(f"{where} names {member}, which is not a host of the group inference.")
        try:
            differing = list(_differences(name, variables, theirs))
        except InputError as error:
            raise InputError(f"{where} names {member}, whose variables are wrong:\n{error}") from error
        if differing:
            raise InputError(
                f"{where} names {member}, which differs from this host in {', '.join(differing)}. "
                "The members must be alike: set these once, for a group that holds them all."
            )
        addresses.append(theirs.first_set("serve_span_address", *serve.ADDRESS_VARIABLES))
    for address in {address for address in addresses if addresses.count(address) > 1}:
        raise InputError(f"{where} names several hosts at {address}. Give each its own serve_span_address.")
    return {"rank": hosts.index(host), "addresses": addresses}


def _differences(name: str, ours: Variables, theirs: Variables) -> Iterator[str]:
    for role, model in (("engine", engine.Settings), ("patch", patch.Settings)):
        one, other = (dict(read_settings(role, model, side)) for side in (ours, theirs))
        yield from (f"{role}_{field}" for field in one if one[field] != other[field])
    one, other = (_shared(name, read_settings("serve", serve.Settings, side)) for side in (ours, theirs))
    if not other:
        yield f"having serve_deployments.{name}"
    yield from (f"serve_deployments.{name}.{key}" for key in other if one[key] != other[key])


def _shared(name: str, settings: serve.Settings) -> dict[str, object]:
    deployment = settings.deployments.get(name)
    if deployment is None:
        return {}
    return {
        **{key: getattr(deployment, key) for key in SHARED_KEYS},
        "devices": deployment.cards_needed,
        "api_key": settings.keys_of(deployment),
        "state": deployment.state,
    }
