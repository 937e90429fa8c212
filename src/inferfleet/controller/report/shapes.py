"""The form of fleet.json."""

from __future__ import annotations

from typing import Literal, TypedDict

from ...host.base.endpoints import Endpoint, Replica
from ...host.base.errors import FindingFields
from ...host.patch.api import InstallSummary
from ...host.qualify.shapes import Qualification

# The worst first.
HostCondition = Literal[
    "down", "drained", "unreachable", "error", "drifted", "outdated", "switching", "no release", "ok"
]
DeploymentState = Literal["ready", "drained", "down", "not installed", "unknown"]


class DeploymentEntry(Endpoint):
    state: DeploymentState
    flags: list[str] | None


class CardEntry(TypedDict):
    index: int
    bus_id: str
    model: str
    memory_used_mib: int | None
    memory_total_mib: int | None


class HostEntry(TypedDict):
    name: str
    group: str
    state: HostCondition
    release: str | None
    vendor: str | None
    driver: str | None
    engine: str | None
    patches: str | None
    routes: list[Replica] | None
    cards: list[CardEntry]
    bundles: list[str]
    models: list[str]
    installs: list[InstallSummary]
    drifted_files: list[str]
    findings: list[FindingFields]
    deployments: dict[str, DeploymentEntry]
    qualification: Qualification | None
    """Only on a host that was the canary of its release."""


class ModelEntry(TypedDict):
    name: str
    ready: int
    replicas: int
    not_ready: list[dict[Literal["host", "state"], str]]


class CardMemory(TypedDict):
    vendor: str
    model: str
    cards: int
    used_mib: int
    total_mib: int
    least_free_mib: int


class Usual(TypedDict):
    value: str
    count: int


class Unusual(TypedDict):
    value: str
    hosts: list[str]


class Difference(TypedDict):
    group: str
    trait: str
    usual: Usual | None
    """None where no value is the most common."""
    others: list[Unusual]


class Report(TypedDict):
    format: int
    time: str
    hosts_in_inventory: int
    states: dict[HostCondition, int]
    models: list[ModelEntry]
    card_memory: list[CardMemory]
    differences: list[Difference]
    hosts: list[HostEntry]
