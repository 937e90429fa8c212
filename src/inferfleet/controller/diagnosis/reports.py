"""What playbooks show of the logs that a host sent."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from ...host.serve.logs import Failure, ServerLog
from .api import UNKNOWN, LogFinding, diagnose, in_words
from .rules import Rulebook


class LogReport(TypedDict):
    findings: dict[str, list[LogFinding]]
    failures: list[dict[str, object]]
    """Each `Failure`, with `findings` in place of its `log`."""
    down: list[str]
    text: str


def explain_failure(failures: list[Failure], book: Rulebook, cause: str) -> str:
    """`cause` with the diagnosis ahead of it, if one of the kept `failures` is the one that it reports."""
    failure = next((failure for failure in failures if failure["problem"] in cause), None)
    findings = _findings_of(failure, book) if failure else []
    if failure is None or not findings:
        return cause
    first = findings[0]
    # The table that ends a run shows only this line.
    headline = f"{first['kind']} in {failure['deployment']}: {first['cause']}"
    return "\n".join([headline, *in_words(first)[1:], *_listed(findings[1:]), cause])


def report(servers: list[ServerLog], failures: list[Failure], book: Rulebook) -> LogReport:
    findings, lines = {}, []
    for server in servers:
        found = diagnose(server["log"].encode(), book, server["vendor"], server["deployment"])
        findings[server["deployment"]] = found["findings"]
        restarts = f", after {server['restarts']} restarts by systemd" if server["restarts"] else ""
        lines.append(f"{server['unit']} is {server['state']}{'' if server['up'] else ' and not answering'}{restarts}.")
        if found["recovered"]:
            lines.append("It has started again since this failure:")
        lines += _listed(found["findings"]) if found["findings"] else ["Its log shows no failure."]
    if not servers:
        lines.append("No server of ours is installed. For another's log, use `inferfleet diagnose`.")
    earlier = []
    for failure in failures:
        causes = _findings_of(failure, book)
        earlier.append({key: value for key, value in failure.items() if key != "log"} | {"findings": causes})
        lines += ["", f"The rollout of {failure['time']} failed here: {failure['problem']}", *_listed(causes)]
    down = [server["deployment"] for server in servers if not server["up"]]
    return {"findings": findings, "failures": earlier, "down": down, "text": "\n".join(lines) + "\n"}


def _findings_of(failure: Failure, book: Rulebook) -> list[LogFinding]:
    in_log, in_problem = (
        diagnose(part.encode(), book, failure["vendor"], failure["deployment"])["findings"]
        for part in (failure["log"], failure["problem"])
    )
    # A refused probe's reason may be only in the reply, which the problem quotes.
    kinds = {UNKNOWN, *(finding["kind"] for finding in in_log)}
    findings = in_log + [finding for finding in in_problem if finding["kind"] not in kinds]
    return sorted(findings, key=lambda finding: finding["kind"] == UNKNOWN)


def _listed(findings: list[LogFinding]) -> Iterator[str]:
    return (line for finding in findings for line in in_words(finding))
