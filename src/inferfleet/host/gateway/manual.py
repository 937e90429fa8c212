"""Drains that an operator asks for. They are HAProxy's own `state drain`, which no rollout lifts."""

from __future__ import annotations

from ..base.errors import FleetError
from ..base.records import now_as_text
from . import api, live, notes
from .api import HERE, GatewayResult
from .control import Control, wait_for
from .servers import Server


def drain(host: str, operator: str, reason: str, *, check: bool = False, control: Control = HERE) -> GatewayResult:
    """The first note stands, unless there is a new reason."""
    with control.locked():
        commands = [f"set server {one.path} state drain" for one in _servers(control, host) if not one.held]
        known = notes.load(control).get(host)
        changed = bool(commands or known is None or (reason and reason != known["reason"]))
        if changed and not check:
            notes.put(control, host, {"operator": operator, "reason": reason, "time": now_as_text()})
            live.send(control, commands)
            control.save_servers()
    return {**api.settled(control, host, check), "changed": changed, "diff": {"prepared": f"drain {host}\n"}}


def undrain(host: str, *, check: bool = False, control: Control = HERE) -> GatewayResult:
    """Also of a drain that was set on HAProxy's socket."""
    with control.locked():
        held = [one for one in _servers(control, host) if one.held]
        changed = bool(held) or host in notes.load(control)
        if changed and not check:
            live.send(control, [f"set server {one.path} state ready" for one in held])
            live.send(control, [f"set server {one.path} weight 1" for one in held if not one.weight])
            control.save_servers()
            notes.put(control, host, None)

    def idle() -> list[str]:
        return [
            f"{one['deployment']} is {'drained by ' + str(one['drained_by']) if one['drained_by'] else 'down'}"
            for one in api.replicas(control)
            if one["host"] == host and not one["ready"]
        ]

    if not check and not wait_for(lambda: not idle(), api.UP_SECONDS):
        raise FleetError(f"{host}: your drain is lifted, but on the gateway {', '.join(idle())}. Run site.yml on it.")
    return {"changed": changed, "operator_drains": [], "diff": {"prepared": f"undrain {host}\n"}}


def _servers(control: Control, host: str) -> list[Server]:
    servers = live.read_servers(control)
    return [one for item in live.load_registry(control).endpoints() if item.host == host for one in servers.of(item)]
