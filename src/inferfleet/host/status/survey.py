"""One read-only look at a host. verify.yml and site.yml's early exit rest on it: what it misses is a false green."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Iterable, TypedDict

from ..base import needrestart, systemd
from ..base.errors import Finding, FindingFields, FleetError
from ..base.results import Result
from ..driver import api as driver
from ..engine import api as engine
from ..engine import pythons
from ..model import api as model
from ..serve import account, foreign_container, hand_started, live, paths, tool, unit_files
from ..serve import state as host_state
from ..serve.release import Release
from ..serve.shapes import Identity, ReleaseSummary
from ..serve.state import HostState, Landing
from .contents import Contents, contents


class SurveyFinding(FindingFields):
    text: str


class UnfinishedSwitch(TypedDict, total=False):
    owner: str
    held: bool


class Survey(Result):
    """The module inferfleet_survey documents these."""

    converged: bool
    code_changed: bool
    findings: list[SurveyFinding]
    servers: dict[str, live.ServerSummary]
    hand_started: list[int]
    unrecorded: dict[str, bool]
    installed: ReleaseSummary
    contents: Contents
    current: ReleaseSummary
    switch: UnfinishedSwitch
    has_account: bool
    revision: int
    landing: Landing
    rollouts: list[str]
    undone: dict[str, str]


def survey(identity: Identity | None) -> Survey:
    """`identity` is the desired state's. Without it, the host is only compared with its own record."""
    state = HostState.load()
    release = state.installed_release()
    findings = list(_record_findings(state, release, identity))
    servers: dict[str, live.Server] = {}
    if release:
        with ThreadPoolExecutor() as pool:
            examined = {name: pool.submit(live.examine, release, name) for name in release.deployments}
            findings += disk_findings(state, release)
        servers = {name: future.result() for name, future in examined.items()}
    current = release if state.current == state.installed else Release.find(state.current)
    findings += [finding for server in servers.values() for finding in server.findings]
    code_changed = bool(release and identity and _only_code_differs(identity, release.identity))
    others = hand_started.find() if findings or code_changed else []
    return {
        "converged": not findings,
        "code_changed": code_changed,
        "findings": [{"kind": f.kind, "subject": f.subject, "cause": f.cause, "text": str(f)} for f in findings],
        "servers": {name: server.summary() for name, server in servers.items()},
        "warnings": [warning for server in servers.values() for warning in server.warnings],
        "hand_started": [server.pid for server in others if not server.in_container or foreign_container.of(server)],
        "unrecorded": {name: systemd.show(paths.unit_name(name)).running for name in state.unrecorded()},
        "installed": release.summary() if release else {},
        "contents": contents(state, release),
        "current": current.summary() if current else {},
        "switch": {"owner": state.switch["owner"], "held": state.is_being_switched} if state.switch else {},
        "has_account": account.is_made(),
        "revision": state.revision,
        "landing": state.landing or {},
        "rollouts": state.rollouts,
        "undone": state.undone,
    }


def _record_findings(state: HostState, release: Release | None, identity: Identity | None) -> Iterable[Finding]:
    if state.switch:
        cause = "is under way" if state.is_being_switched else "was left unfinished, and the host may be drained"
        yield Finding("switch", f"the switch by {state.switch['owner']}", cause)
    if state.files and not host_state.RECORD.load(host_state.PATH):
        yield Finding("record", str(host_state.PATH), "is missing or damaged. site.yml writes it again")
    if obstacle := state.obstacle_to_going_back():
        cause = f"cannot come back in a rollback: {obstacle}. site.yml forgets that release"
        yield Finding("record", f"the previous release {state.previous}", cause)
    if release is None and (state.installed or state.unrecorded()):
        yield Finding("record", "the record of this host's release", "is missing or damaged. site.yml stages it again")
    elif release is None:
        yield Finding("release", "this host", "has no release yet")
    elif identity and identity["fingerprint"] != release.identity["fingerprint"]:
        wanted, found = identity["hashes"], release.identity["hashes"]
        roles = [role for role in {**wanted, **found} if wanted.get(role) != found.get(role)]
        subjects = [f"the {role}_* variables or their files" for role in roles]
        subjects += ["the host's address"] if identity["address"] != release.identity["address"] else []
        for subject in subjects:
            yield Finding("release", subject, "changed since the last run")


def _only_code_differs(wanted: Identity, found: Identity) -> bool:
    """No finding: the host is as the inventory says, and site.yml has only inferfleet's own files to bring."""
    is_same_release = (wanted["hashes"], wanted["address"]) == (found["hashes"], found["address"])
    return is_same_release and wanted["fingerprint"] != found["fingerprint"]


def disk_findings(state: HostState, release: Release) -> Iterable[Finding]:
    parts: dict[str, Callable[[], Iterable[Finding]]] = {
        "driver": lambda: driver.findings(release.driver),
        "engine": lambda: engine.findings(release.engine),
        "python": lambda: pythons.findings(release.engine, (file["text"] for file in release.files.values())),
        "model": lambda: model.findings(release.model),
        "patch": lambda: release.runtime.patch_findings(release.engine, release.patch_request, release.arguments),
        "unit": lambda: unit_files.findings(release),
        "account": account.findings,
        "needrestart": needrestart.findings,
        "tool": lambda: tool.findings(state.tool or ""),
    }
    for kind, look in parts.items():
        try:
            yield from look()
        except (FleetError, OSError) as error:
            yield Finding(kind, f"the {kind} check", f"failed: {error}")
