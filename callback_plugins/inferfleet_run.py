"""Follow a run. A task could do neither job: none runs beside another, or after every host has failed."""

from __future__ import annotations

DOCUMENTATION = """
name: inferfleet_run
type: aggregate
short_description: Name the steps that take long, and end a run with one table
description:
  - Names each task that has run for 10 seconds, with its hosts, and again every 30 seconds.
  - After the recap of a playbook that has a play with the variable C(__inferfleet_summary), shows each inference
    host's cards, driver, engine, bundles, models and state, and each gateway that failed.
  - It stands back where the callback inferfleet_quiet prints the run.
"""

from ansible import constants

from inferfleet.controller.report.follower import Follower


class CallbackModule(Follower):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "inferfleet_run"

    def __init__(self) -> None:
        super().__init__()
        self.disabled = constants.DEFAULT_STDOUT_CALLBACK == "inferfleet_quiet"
