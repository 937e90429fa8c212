"""Write the report from what the play's hosts have found."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from inferfleet.controller.base.action import FleetAction
from inferfleet.controller.base.variables import plain
from inferfleet.controller.report import fleet, page
from inferfleet.controller.report.hosts import DetailsResult, describe_host
from inferfleet.host.base.endpoints import Endpoint
from inferfleet.host.base.errors import InputError
from inferfleet.host.base.files import write_atomic
from inferfleet.host.base.records import Json
from inferfleet.host.base.results import Result


class ReportResult(Result):
    page: str
    data: str
    summary: str


class ActionModule(FleetAction):
    _requires_connection = False

    def work(self, task_vars: Json) -> ReportResult:
        _, arguments = self.validate_argument_spec({"folder": {"type": "path", "required": True}})
        # Only the inventory itself knows which group is a child of which.
        hostvars, groups = task_vars["hostvars"], self._task.get_variable_manager()._inventory.groups
        families = _innermost_first(groups["inference"]) if "inference" in groups else []
        hosts = []
        for name in task_vars["ansible_play_hosts_all"]:
            # Results hold no templates, and looking for them is slow.
            found = hostvars.raw_get(name)
            group = next((group for group in families if group in found["group_names"]), "gateways")
            wanted = found["inferfleet_desired"].get("fleet", {}).get("endpoints", {})
            result = {key: value for key, value in found["report_details"].items() if key != "exception"}
            endpoints, details = cast(dict[str, Endpoint], plain(wanted)), cast(DetailsResult, plain(result))
            hosts.append(describe_host(str(name), group, endpoints, details))
        everyone = {host for group in ("inference", "gateways") for host in task_vars["groups"].get(group, ())}
        report = fleet.describe_fleet(hosts, len(everyone), datetime.now(UTC))
        folder = Path(arguments["folder"]).absolute()
        try:
            write_atomic(folder / "fleet.json", json.dumps(report, indent=1).encode())
            write_atomic(folder / "fleet.html", page.render(report).encode(errors="replace"))
        except OSError as error:
            raise InputError(f"report_folder: cannot write to {folder}: {error.strerror}.") from error
        summary = ", ".join(f"{count} {state}" for state, count in report["states"].items())
        return {"page": str(folder / "fleet.html"), "data": str(folder / "fleet.json"), "summary": summary}


def _innermost_first(group: Any) -> list[str]:
    family = group.get_descendants(include_self=True)
    return [str(one.name) for one in sorted(family, key=lambda one: (-one.depth, one.name))]
