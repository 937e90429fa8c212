"""A deployment and a release, in the forms that pass between the controller and a host."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..base.endpoints import Endpoint, Route
from ..base.records import Json
from ..engine.runtime import Launch
from ..model.shapes import ModelSource
from ..patch.request import PatchRequest
from ..sandbox.scope import StoredService


class Probe(TypedDict):
    path: str
    request: Json
    expect: list[str]
    reject: list[str]
    matches: str | None
    fields: Json
    max_seconds: float


class Span(TypedDict, total=False):
    """The inventory gives the first four keys, the controller the next two, and the host's plan the rest."""

    hosts: list[str]
    backend: Literal["auto", "mp", "ray"]
    port: int
    firewall: bool
    rank: int
    addresses: list[str]
    ips: list[str]
    launcher: list[str]
    deployment: str


class _MaySpan(TypedDict, total=False):
    span: Span


class DeploymentSection(Endpoint, _MaySpan):
    model: ModelSource
    host: str
    devices: int | list[int] | None
    cards_needed: int
    entrypoint: Literal["auto", "serve", "api_server"]
    flags: list[str]
    env: dict[str, str]
    keyed: bool
    liveness: Probe
    probes: list[Probe]
    forbid_log: list[str]
    start_timeout: int
    stop_timeout: int
    systemd: dict[str, str]


class Deployment(DeploymentSection):
    """As planned for one host. `env` is now the server's whole environment, apart from secrets."""

    cards: list[int]
    command: list[str]


class _Serve(TypedDict):
    user: str
    watchdog_seconds: int
    metrics_folder: str
    metrics_drift_seconds: int


class _MayBeStopped(TypedDict, total=False):
    stopped: dict[str, ModelSource]
    """The deployments of which only the model stays."""


class ServeSection(_Serve, _MayBeStopped):
    deployments: dict[str, DeploymentSection]


class _Wrapped(TypedDict, total=False):
    launches: dict[str, Launch]
    """Of the deployments that their runtime does not run just as planned."""


class ServePlan(_Serve, _Wrapped):
    deployments: dict[str, Deployment]
    services: list[StoredService]
    tool_python: str


class _MayHaveReader(TypedDict, total=False):
    reader: str
    """`USER:GROUP` of the server that reads it. The file belongs to that group, or without one to the user's."""


class ReleaseFile(_MayHaveReader):
    text: str
    mode: int
    used_by: list[str]


class Identity(TypedDict):
    """The hashes of what the controller asks for."""

    hashes: dict[str, str]
    """By role."""
    inputs: str
    """Of all roles together."""
    kind: str
    """Without cards and environment. Hosts of one kind share a canary."""
    address: str
    fingerprint: str
    """Of the inputs, the address and inferfleet's own code."""


class SpanSummary(TypedDict, total=False):
    deployment: str
    hosts: list[str]
    release: str
    likeness: dict[str, str]
    """From `group_identity`. The key is spelt as it was released."""


class Spanning(TypedDict, total=False):
    span: SpanSummary


class Place(Route, Spanning):
    """What the rest of the fleet needs to know of a host."""

    takeover: bool
    minimums: dict[str, str]


class ReleaseSummary(Spanning, total=False):
    """What the controller may know of a release. It is empty where there is none."""

    id: str
    vendor: str
    endpoints: dict[str, Endpoint]
    hashes: dict[str, str]
    inputs: str
    kind: str
    address: str
    fingerprint: str


class Target(ReleaseSummary, total=False):
    """A release that a host can switch to. Only a newly staged one has the keys from `tool` to `is_current`."""

    stops: list[str]
    """The deployments that the switch starts, restarts or removes."""
    cards: list[int]
    patch_request: PatchRequest
    tool: str
    changes_units: bool
    takes_over: bool
    replaces_keys: list[str]
    """The deployments that would keep none of their keys."""
    is_current: bool
    """The survey cannot tell this where the current release's record is lost."""
    resumes: bool
    """In a rollback: it is the host's current release, so the history stays as it is."""
    restarts: bool
