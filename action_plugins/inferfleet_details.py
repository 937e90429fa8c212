"""Call the module of this name, and leave nothing on the host."""

from inferfleet.controller.base.action import FleetAction


class ActionModule(FleetAction):
    keeps_code = False
