"""Plan the waves of a rollout from what the play's hosts have found."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from inferfleet.controller.base.action import FleetAction
from inferfleet.controller.base.variables import Variables, plain
from inferfleet.controller.release.desired import place_in_fleet
from inferfleet.controller.rollout import planning, progress
from inferfleet.controller.rollout.member import Member
from inferfleet.controller.rollout.waves import replicas_of
from inferfleet.host.base.endpoints import Replica
from inferfleet.host.base.errors import InputError
from inferfleet.host.base.records import Json


class ActionModule(FleetAction):
    _requires_connection = False

    def work(self, task_vars: Json) -> Mapping[str, object]:
        _, arguments = self.validate_argument_spec({"gateway": {"type": "dict"}})
        hostvars, members = task_vars["hostvars"], {}
        for host in task_vars["ansible_play_hosts_all"]:
            found = hostvars[host]
            if "servers" in found.get("rollout_survey", ()):
                names = ("inferfleet_desired", "rollout_survey", "rollout_change")
                known = [*map(found.get, names), found.get("__rollout_rollback", {}).get("standby")]
                members[str(host)] = Member(*(cast(Any, plain(value)) for value in known))

        def others() -> list[Replica]:
            hosts = [host for host in task_vars["groups"]["inference"] if host not in members]
            return [replica for host in hosts for replica in _replicas_in_inventory(host, hostvars[host])]

        plan = planning.plan(members, cast(Any, plain(arguments["gateway"])), others)
        changes = {host: member.change for host, member in members.items()}
        changes |= {host: settled["change"] for host, settled in plan["groups"].items()}
        dry = self._task.check_mode
        # Otherwise the refusal is each host's cause.
        shown: planning.Plan = {**plan, "refusal": plan["refusal"] if dry else ""}
        text = progress.describe_plan(shown, {host: change for host, change in changes.items() if change})
        events = {host: planning.event_of(host, member, plan, dry=dry) for host, member in members.items()}
        return {**plan, "events": events, "text": text}


def _replicas_in_inventory(host: str, variables: Json) -> list[Replica]:
    try:
        place = place_in_fleet(Variables.of(variables))
    except InputError as error:
        raise InputError(
            f"Replicas are counted over the whole fleet, but the inventory is wrong for {host}:\n{error}"
        ) from error
    return [{**replica, "address": place["address"]} for replica in replicas_of(host, place["endpoints"])]
