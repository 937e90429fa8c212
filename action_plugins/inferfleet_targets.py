"""List Prometheus's targets for the whole inventory."""

from __future__ import annotations

from inferfleet.controller.base.action import FleetAction
from inferfleet.controller.inventory import monitoring
from inferfleet.host.base.records import Json


class ActionModule(FleetAction):
    _requires_connection = False

    def work(self, task_vars: Json) -> dict[str, dict[str, list[monitoring.Target]]]:
        _, arguments = self.validate_argument_spec({"node_exporter_port": {"type": "int", "required": True}})
        names = {host for group in ("inference", "gateways") for host in task_vars["groups"].get(group, ())}
        hosts = {str(name): task_vars["hostvars"][name] for name in names}
        return {"files": monitoring.targets(hosts, arguments["node_exporter_port"])}
