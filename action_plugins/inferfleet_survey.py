"""Survey a host. Only a run that may change it leaves our code there."""

from __future__ import annotations

from inferfleet.controller.base.action import FleetAction
from inferfleet.host.base.records import Json


class ActionModule(FleetAction):
    def work(self, task_vars: Json) -> Json:
        arguments = dict(self._task.args)
        self.keeps_code = bool(arguments.pop("keep_code", False))
        return self.call_module(task_vars, arguments)
