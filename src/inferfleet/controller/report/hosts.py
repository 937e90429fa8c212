"""One host's entry in the report. Fields are picked by name, so nothing else of a result can get in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final, cast

from ...host.base.endpoints import Endpoint
from ...host.base.errors import FindingFields
from ...host.status.details import Details, Inference
from ..rollout.progress import cause_of
from .shapes import CardEntry, DeploymentEntry, DeploymentState, HostCondition, HostEntry
from .wording import condition, findings_of

CARD_FIELDS: Final = ("index", "bus_id", "model", "memory_used_mib", "memory_total_mib")


class DetailsResult(Details, total=False):
    failed: bool
    unreachable: bool


def describe_host(name: str, group: str, wanted: Mapping[str, Endpoint], result: DetailsResult) -> HostEntry:
    """`wanted` has the inventory's endpoints, and `result` is that of inferfleet_details."""
    host: HostEntry = {
        "name": name,
        "group": group,
        "state": "ok",
        "release": None,
        "vendor": None,
        "driver": None,
        "engine": None,
        "patches": None,
        "routes": None,
        "qualification": None,
        "cards": [],
        "bundles": [],
        "models": [],
        "installs": [],
        "drifted_files": [],
        "findings": [],
        "deployments": {key: _deployment(endpoint, "unknown") for key, endpoint in wanted.items()},
    }
    if result.get("unreachable") or result.get("failed"):
        state: HostCondition = "unreachable" if result.get("unreachable") else "error"
        return {**host, "state": state, "findings": [_finding(state, name, cause_of(result))]}
    inference, gateway = result.get("inference"), result.get("gateway")
    if inference and "error" in inference:
        host |= {"state": "error", "findings": [_finding("error", "the survey", inference["error"])]}
    elif inference:
        host = _surveyed(host, inference, wanted)
    if gateway and "error" in gateway:
        host["findings"].insert(0, _finding("gateway", "the gateway", gateway["error"]))
        host["state"] = "down"
    elif gateway:
        host["routes"] = gateway["replicas"]
    return host


def _surveyed(host: HostEntry, found: Inference, wanted: Mapping[str, Endpoint]) -> HostEntry:
    survey, hardware = found["survey"], found["hardware"]
    held, installed = survey["contents"], survey["installed"]
    findings = [_finding(one["kind"], one["subject"], one["cause"]) for one in findings_of(survey)]
    parts = {"hardware": hardware, "patching": found["patching"]}
    findings += [_finding("error", name, part["error"]) for name, part in parts.items() if "error" in part]
    findings += [_finding("warning", "a busy server", warning) for warning in survey["warnings"]]
    deployments = {name: _deployment(endpoint, "not installed") for name, endpoint in wanted.items()}
    for name, endpoint in installed.get("endpoints", {}).items():
        # Where no gateway can tell, a switch is taken to have drained the whole host.
        up = survey["servers"][name]["answering"]
        state: DeploymentState = "down" if not up else "drained" if survey["switch"] else "ready"
        deployments[name] = _deployment(endpoint, state, found["flags"][name])
    return {
        **host,
        "state": condition(survey),
        "release": held["release"],
        "engine": held["engine"],
        "bundles": held["bundles"],
        "models": held["models"],
        "vendor": hardware.get("vendor", held.get("vendor")),
        "driver": hardware.get("driver", held.get("driver")),
        "cards": [cast(CardEntry, {key: card[key] for key in CARD_FIELDS}) for card in hardware.get("cards", ())],
        "patches": installed["hashes"]["patch"][:8] if held["bundles"] else None,
        "deployments": deployments,
        "qualification": found.get("qualification"),
        "installs": found["patching"].get("installs", []),
        "drifted_files": sorted(
            {one["subject"] for one in findings if one["subject"].startswith("/") and one["kind"] != "request"}
        ),
        "findings": findings,
    }


def _deployment(endpoint: Endpoint, state: DeploymentState, flags: list[str] | None = None) -> DeploymentEntry:
    return {"port": endpoint["port"], "models": endpoint["models"], "state": state, "flags": flags}


def _finding(kind: str, subject: str, cause: str) -> FindingFields:
    return {"kind": kind, "subject": subject, "cause": cause}
