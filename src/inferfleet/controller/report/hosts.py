"""One host's entry in the report. Fields are picked by name, so nothing else of a result can get in."""

from __future__ import annotations

from ...host.base.records import Json
from ..rollout.progress import cause_of
from .wording import condition, findings_of

CARD_FIELDS = ("index", "bus_id", "model", "memory_used_mib", "memory_total_mib")


def describe_host(name: str, group: str, wanted: Json, result: Json) -> Json:
    """`wanted` has the inventory's endpoints, and `result` is that of inferfleet_details."""
    host: Json = {
        "name": name,
        "group": group,
        "state": "ok",
        **dict.fromkeys(("release", "vendor", "driver", "engine", "patches", "routes")),
        **{key: [] for key in ("cards", "bundles", "models", "installs", "drifted_files", "findings")},
        "deployments": {key: _deployment(endpoint, "unknown") for key, endpoint in wanted.items()},
    }
    if result.get("unreachable") or result.get("failed"):
        state = "unreachable" if result.get("unreachable") else "error"
        return {**host, "state": state, "findings": [_finding(state, name, cause_of(result))]}
    inference, gateway = result.get("inference"), result.get("gateway")
    if inference and "error" in inference:
        host |= {"state": "error", "findings": [_finding("error", "the survey", inference["error"])]}
    elif inference:
        host |= _inference(inference, wanted)
    if gateway and "error" in gateway:
        host["findings"].insert(0, _finding("gateway", "the gateway", gateway["error"]))
        host["state"] = "down"
    elif gateway:
        host["routes"] = gateway["replicas"]
    return host


def _inference(found: Json, wanted: Json) -> Json:
    survey, hardware = found["survey"], found["hardware"]
    held, installed = survey["contents"], survey["installed"]
    findings = [_finding(one["kind"], one["subject"], one["cause"]) for one in findings_of(survey)]
    findings += [
        _finding("error", part, found[part]["error"]) for part in ("hardware", "patching") if "error" in found[part]
    ]
    findings += [_finding("warning", "a busy server", warning) for warning in survey["warnings"]]
    deployments = {name: _deployment(endpoint, "not installed") for name, endpoint in wanted.items()}
    for name, endpoint in installed.get("endpoints", {}).items():
        # Where no gateway can tell, a switch is taken to have drained the whole host.
        state = "down" if not survey["servers"][name]["answering"] else "drained" if survey["switch"] else "ready"
        deployments[name] = _deployment(endpoint, state, found["flags"][name])
    return {
        "state": condition(survey),
        **{key: held[key] for key in ("release", "engine", "bundles", "models")},
        **{key: hardware.get(key, held.get(key)) for key in ("vendor", "driver")},
        "cards": [{key: card[key] for key in CARD_FIELDS} for card in hardware.get("cards", ())],
        "patches": installed["hashes"]["patch"][:8] if held["bundles"] else None,
        "deployments": deployments,
        "installs": found["patching"].get("installs", []),
        "drifted_files": sorted(
            {one["subject"] for one in findings if one["subject"].startswith("/") and one["kind"] != "request"}
        ),
        "findings": findings,
    }


def _deployment(endpoint: Json, state: str, flags: list[str] | None = None) -> Json:
    return {"port": endpoint["port"], "models": endpoint["models"], "state": state, "flags": flags}


def _finding(kind: str, subject: str, cause: str) -> Json:
    return {"kind": kind, "subject": subject, "cause": cause}
