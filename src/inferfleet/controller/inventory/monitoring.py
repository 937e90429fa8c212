"""Prometheus's targets. They come from the inventory, so a host that should serve and doesn't shows as down."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TypedDict, cast

from ...host.base.errors import InputError
from ..base.variables import Variables, read_settings
from ..release.desired import address_of, place_in_fleet
from ..settings import gateway, serve

EVERY_ADDRESS = ("0.0.0.0", "::")


class Target(TypedDict):
    targets: list[str]
    labels: dict[str, str]


def targets(hosts: Mapping[str, Mapping[str, object]], node_exporter_port: int) -> dict[str, list[Target]]:
    """From each host's variables: for `engines`, `gateways` and `nodes`, a file for Prometheus's file_sd_configs."""
    files: dict[str, list[Target]] = {"engines": [], "gateways": [], "nodes": []}
    for host, values in sorted(hosts.items()):
        try:
            found = list(_targets_of(Variables.of(values), node_exporter_port))
        except InputError as error:
            raise InputError(
                f"The targets cover every host, but the inventory is wrong for {host}:\n{error}"
            ) from error
        for role, address, port, labels in found:
            target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
            files[f"{role}s"].append({"targets": [target], "labels": {"inferfleet_role": role, "host": host, **labels}})
    return files


def _targets_of(variables: Variables, node_exporter_port: int) -> Iterator[tuple[str, str, int, dict[str, str]]]:
    groups = cast(list[str], variables.render("group_names"))
    if "inference" in groups:
        serving, place = read_settings("serve", serve.Settings, variables), place_in_fleet(variables)
        for name, endpoint in place["endpoints"].items():
            scheme = _scheme("ssl-certfile" in serving.deployments[name].args)
            labels = {"deployment": name, "model": endpoint["models"][0], **scheme}
            yield "engine", place["address"], endpoint["port"], labels
        if serving.serving and serving.watchdog_seconds and serving.metrics_folder:
            yield "node", place["address"], node_exporter_port, {}
    if "gateways" in groups:
        routing = read_settings("gateway", gateway.Settings, variables)
        address = address_of(variables) if routing.address in EVERY_ADDRESS else routing.address
        yield "gateway", address, routing.port, _scheme(bool(routing.tls_certificate))


def _scheme(tls: bool) -> dict[str, str]:
    return {"__scheme__": "https"} if tls else {}
