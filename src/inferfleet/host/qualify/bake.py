"""Watching servers that have passed their checks, and now take real traffic."""

from __future__ import annotations

import time
from typing import Mapping, Sequence

from ..base import systemd
from ..base.errors import FleetError
from ..base.results import Result
from ..serve import paths, probes, proof
from ..serve.release import Release
from ..serve.state import HostState
from . import records, verdicts
from .shapes import Figure, figure

POLL_SECONDS = 0.25
# One long step can hold up a liveness request, but not so many in a row.
UNANSWERED = 3
ADVICE = "To roll out without a bake and without later looks, add `-e rollout_accept=bake`."


class Watched(Result, total=False):
    began: float
    is_over: bool
    fault: str
    summary: str


def watch(
    release: Release,
    starts: Mapping[str, str],
    traffic: Mapping[str, Sequence[Figure]],
    *,
    began: float | None,
    seconds: float,
    round_seconds: float,
) -> Watched:
    """One round of a bake of `seconds`. `starts` has each server's invocation as it was proved."""
    now = time.monotonic()
    began = now if began is None else began
    is_over = now - began >= seconds
    fault = _fault(release, starts, traffic, until=min(began + seconds, now + round_seconds))
    if fault or not is_over:
        when = f"the bake failed after {time.monotonic() - began:.0f} of {seconds:.0f} s"
        return {"began": began, "is_over": False, "fault": fault and f"{when}: {fault}"}
    qualification = records.load(release)
    if qualification is None:
        return {"began": began, "is_over": True, "fault": "", "summary": ""}
    for name, figures in qualification["figures"].items():
        text = f"the server ran for {now - began:.0f} s in service without a crash"
        errors = traffic.get(name) or [figure("errors", "not measured", "errors: no gateway has counted them")]
        figures += [figure("bake", "passed", text, now - began, seconds), *errors]
    records.save(release, qualification)
    summary = verdicts.summary(qualification["figures"])
    return {"changed": True, "began": began, "is_over": True, "fault": "", "summary": summary}


def look(release_id: str, starts: Mapping[str, str], traffic: Mapping[str, Sequence[Figure]]) -> Watched:
    """At a host that this run has switched and let go of, so another run may have it by now."""
    state = HostState.load()
    release = state.installed_release()
    if state.switch or release is None or release.id != release_id:
        return {"fault": "", "warnings": ["another run has switched this host since, so it was not looked at again"]}
    return {"fault": _fault(release, starts, traffic, until=0)}


def _fault(release: Release, starts: Mapping[str, str], traffic: Mapping[str, Sequence[Figure]], until: float) -> str:
    if refusals := verdicts.texts_of({name: traffic.get(name, ()) for name in starts}, "refused"):
        return f"{refusals[0]} {ADVICE}"
    try:
        while True:
            for name, invocation in starts.items():
                _require_same_start(release, name, invocation)
            if time.monotonic() >= until:
                break
            time.sleep(POLL_SECONDS)
        for name, invocation in () if release.is_worker else starts.items():
            _require_an_answer(release, name, invocation)
    except FleetError as error:
        return str(error)
    return ""


def _require_same_start(release: Release, name: str, invocation: str) -> None:
    unit = systemd.show(paths.unit_name(name))
    if not unit.running or unit.invocation != invocation:
        raise _failure(release, name, invocation, "crashed or was restarted after its proofs")


def _require_an_answer(release: Release, name: str, invocation: str) -> None:
    for left in reversed(range(UNANSWERED)):
        try:
            probes.check_liveness(release.client(name), release.deployments[name]["liveness"])
            return
        except probes.Busy:
            return
        except FleetError as error:
            _require_same_start(release, name, invocation)
            # Without counters a long queue looks frozen. The watchdog, too, leaves such a server alone.
            if isinstance(error, probes.Undecided) and release.client(name).tokens_done() is None:
                return
            if not left:
                raise _failure(release, name, invocation, f"stopped answering after its proofs: {error}") from error


def _failure(release: Release, name: str, invocation: str, cause: str) -> FleetError:
    """With the log of the start that was proved, and not that of a later one."""
    unit = systemd.Unit(paths.unit_name(name), {"ActiveState": "active", "InvocationID": invocation})
    return proof.failure(release, unit, f"{cause}. {ADVICE}")
