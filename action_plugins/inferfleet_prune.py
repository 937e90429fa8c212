"""Prune a host, or the controller's cache."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from inferfleet.controller.base.variables import misspelt_variables, plain
from inferfleet.controller.python.action import HostAction
from inferfleet.controller.supply import pruning
from inferfleet.controller.supply.prefetch import Wanted
from inferfleet.host.base.errors import InputError
from inferfleet.host.base.records import Json

KEEP_DAYS = "prune_keep_days"
OPTIONS = {"inputs": {"type": "str"}, "hosts": {"type": "list"}, "keep_days": {"type": "float", "default": 7}}


class ActionModule(HostAction):
    keeps_code = False

    def work(self, task_vars: Json) -> Mapping[str, object]:
        _, arguments = self.validate_argument_spec(OPTIONS)
        if arguments["hosts"] is None:
            return self.call_module(task_vars, {"inputs": arguments["inputs"]})
        # The role's default sets the real name, so a misspelt one would prune by that default.
        if problems := list(misspelt_variables("prune", [KEEP_DAYS], task_vars.keys() - {KEEP_DAYS})):
            raise InputError("\n".join(problems))
        hosts = [cast(Wanted, plain(task_vars["hostvars"][host]["inferfleet_desired"])) for host in arguments["hosts"]]
        return pruning.prune(hosts, arguments["keep_days"], check=self._task.check_mode)
