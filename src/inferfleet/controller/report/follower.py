"""What both callbacks do: name the steps that take long, and end a run with the table."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ansible import constants, context
from ansible.plugins.callback import CallbackBase

from ...host.base.records import Json
from ..rollout.progress import cause_of
from . import gateways, summary
from .waiting import Wait, Waits

COLOURS = {summary.Weight.CHANGED: constants.COLOR_CHANGED, summary.Weight.FAILED: constants.COLOR_ERROR}


class Follower(CallbackBase):
    def __init__(self) -> None:
        super().__init__()
        self._waits, self._ended = Waits(), threading.Event()
        self._hosts: dict[str, Any] = {}
        self._events: dict[str, summary.Events] = defaultdict(summary.Events)
        self._gateway_faults: dict[str, summary.Events] = {}
        self._summary_play: Any = None

    def v2_playbook_on_start(self, playbook: Any) -> None:
        self._summary_play = next((play for play in playbook.get_plays() if "__inferfleet_summary" in play.vars), None)
        self._ended = threading.Event()
        threading.Thread(target=self._tell_of_waits, args=(self._ended,), daemon=True).start()

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._hosts[host.name] = host
        # That one waits for a person, who may be typing.
        if task.action.rpartition(".")[2] != "pause":
            self._waits.by_host[host.name] = Wait(task.name or task.action, time.monotonic())

    def v2_runner_retry(self, result: Any) -> None:
        if wait := self._waits.by_host.get(result.host.name):
            wait.reason = str(result.result.get("msg", ""))

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._end_wait(result)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._end_wait(result)
        if result.task.action == "inferfleet_switch" and "contents" in result.result:
            self._events[result.host.name].contents = result.result["contents"]
        self._note_gateways(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._end_wait(result)
        self._note_gateways(result)
        events = self._events[result.host.name]
        events.failure = cause_of(result.result)
        events.blames_gateways = "__inferfleet_blames_gateways" in result.task.get_vars()

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.v2_runner_on_failed(result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self.end(stats)

    def end(self, stats: Any, *, with_causes: bool = True) -> None:
        self._ended.set()
        if self._summary_play and (rows := self._rows(stats)):
            self._display.banner("FLEET")
            shown = [
                row if with_causes or row.weight < summary.Weight.FAILED else replace(row, remark="") for row in rows
            ]
            for line, weight in summary.table(shown, self._display.columns):
                self._display.display(line, color=COLOURS.get(weight) if weight else None)

    def causes(self, stats: Any) -> dict[str, list[str]]:
        """Each failure's whole message, with its hosts."""
        found: dict[str, list[str]] = defaultdict(list)
        for name, variables, events in self._endings(stats):
            if cause := summary.cause(variables, events):
                found[cause].append(name)
        for name, events in self._gateway_faults.items():
            if not any(events.failure in cause for cause in found):
                found[events.failure].append(name)
        return found

    def _endings(self, stats: Any) -> Iterator[tuple[str, Json, summary.Events]]:
        for name, host in self._hosts.items():
            events, counts = self._events[name], stats.summarize(name)
            # The recap knows which failures were rescued or ignored.
            events.unreachable = bool(counts["unreachable"])
            events.failure = events.failure if events.unreachable or counts["failures"] else ""
            play = self._summary_play
            yield name, play.get_variable_manager().get_vars(host=host, include_hostvars=False) if play else {}, events

    def _rows(self, stats: Any) -> list[summary.Row]:
        rows = []
        for name, variables, events in self._endings(stats):
            if "inference" in variables["group_names"]:
                rows.append(summary.row(name, variables, events, dry=bool(context.CLIARGS.get("check"))))
            elif "gateways" in variables["group_names"] and events.failure and not events.blames_gateways:
                self._gateway_faults[name] = events
        return rows + [summary.gateway_row(name, events) for name, events in self._gateway_faults.items()]

    def _note_gateways(self, result: Any) -> None:
        if result.task.action == "inferfleet_gateway":
            # A call for one host tells all that there is of that host.
            calls = result.result.get("results", [result.result])
            if (
                "results" in result.result
                and not result.task.run_once
                and any("operator_drains" in one for one in calls)
            ):
                self._events[result.host.name].drain = None
            for call in calls:
                for drain in call.get("operator_drains", ()):
                    self._events[drain["host"]].drain = drain
        if result.task.action in ("inferfleet_gateway", "inferfleet_fleet_proof") and result.task.run_once:
            calls = result.result.get("results", ())
            lost = {call["item"] for call in calls if call.get("unreachable")}
            for name, text in gateways.faults(calls).items():
                self._gateway_faults.setdefault(name, summary.Events(failure=text, unreachable=name in lost))

    def _end_wait(self, result: Any) -> None:
        self._waits.by_host.pop(result.host.name, None)

    def _tell_of_waits(self, ended: threading.Event) -> None:
        while not ended.wait(1):
            for line in self._waits.news(time.monotonic()):
                self._display.display(line, color=constants.COLOR_VERBOSE)
