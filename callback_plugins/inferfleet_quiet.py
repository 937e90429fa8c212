"""Print what an operator needs of a run, and leave all else to -v."""

from __future__ import annotations

DOCUMENTATION = """
name: inferfleet_quiet
type: stdout
short_description: The plan, a line for each host's switch, each cause once, the table and the recap
description:
  - With C(--diff), the list of changed files follows the plan, and a long diff goes to a file under C(build/diffs).
  - With C(-v), and for plays that are not inferfleet's, the output is that of Ansible's default callback.
extends_documentation_fragment: [default_callback, result_format_callback]
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from ansible import constants
from ansible.plugins.callback.default import CallbackModule as Usual

from inferfleet.controller.base import project
from inferfleet.controller.base.variables import plain
from inferfleet.controller.report.follower import Follower
from inferfleet.controller.report.review import Review
from inferfleet.controller.report.wording import some_of

PLAYBOOKS = (project.ROOT / "playbooks").resolve()
NAMED_HOSTS = 5


class CallbackModule(Usual):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "inferfleet_quiet"

    def __init__(self) -> None:
        super().__init__()
        self._follower, self._review = Follower(), Review()
        self._is_quiet = self._was_quiet = False
        self._began: dict[str, float] = {}
        # Ansible calls only the methods that it finds here after this.
        events = {name for kind in (Usual, Follower) for name in vars(kind) if name.startswith("v2_")}
        for name in events - {"v2_playbook_on_stats"}:
            setattr(self, name, self._handler(name))

    def _handler(self, name: str) -> Callable[..., None]:
        def handle(*arguments: Any, **keywords: Any) -> None:
            if name == "v2_playbook_on_play_start":
                path = Path(arguments[0].get_path().rpartition(":")[0]).resolve()
                self._is_quiet = not self._display.verbosity and path.is_relative_to(PLAYBOOKS)
                self._was_quiet |= self._is_quiet
            # First, because the usual callback takes a loop's results away.
            if name in vars(Follower):
                getattr(self._follower, name)(*arguments, **keywords)
            if not self._is_quiet:
                getattr(Usual, name)(self, *arguments, **keywords)
            elif name == "v2_on_file_diff":
                self._gather(arguments[0])
            elif name.endswith(("_on_ok", "_on_failed")):
                self._tell(arguments[0], succeeded=name.endswith("ok"))

        return handle

    def v2_playbook_on_stats(self, stats: Any) -> None:
        if not self._was_quiet:
            super().v2_playbook_on_stats(stats)
            self._follower.end(stats)
            return
        for line in self._review.lines(
            Path(constants.CONFIG_FILE or "ansible.cfg").absolute().with_name("build") / "diffs"
        ):
            self._display.display(line)
        for cause, hosts in self._follower.causes(stats).items():
            self._display.display(f"[ERROR]: {some_of(hosts, NAMED_HOSTS)}: {cause}", color=constants.COLOR_ERROR)
        self._follower.end(stats, with_causes=False)
        super().v2_playbook_on_stats(stats)
        # One command may run several playbooks.
        self._follower, self._review, self._was_quiet = Follower(), Review(), False

    def _gather(self, result: Any) -> None:
        for one in result.result.get("results", [result.result]):
            diffs = one.get("diff") or [] if one.get("changed") else []
            for diff in diffs if isinstance(diffs, list) else [diffs]:
                diff.setdefault("after_header", result.task.name)
                self._review.add(result.host.name, diff)

    def _tell(self, result: Any, *, succeeded: bool) -> None:
        self._handle_warnings(result.result)
        host = result.host.name
        if succeeded and result.task.action == "ansible.builtin.debug":
            message = plain(result.result.get("msg", ""))
            text = message if isinstance(message, str) else yaml.safe_dump(message, allow_unicode=True)
            self._display.display(text.rstrip() if result.task.run_once else f"{host}: {text.rstrip()}")
        outcome = result.result.get("ansible_facts", {}).get("rollout_outcome", {})
        if outcome.get("phase") == "claiming":
            self._began[host] = time.monotonic()
        elif outcome.get("phase") == "done" and host in self._began:
            colour = constants.COLOR_ERROR if "cause" in outcome else constants.COLOR_CHANGED
            seconds = time.monotonic() - self._began.pop(host)
            self._display.display(f"{host}: {outcome['state']} after {seconds:.0f} s", color=colour)
