"""Call the module of this name."""

from inferfleet.controller.base.action import FleetAction


class ActionModule(FleetAction):
    keeps_code = False
