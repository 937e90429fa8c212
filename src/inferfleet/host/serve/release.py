"""A release: everything a host serves with. It is stored whole, so going back to it needs no inventory."""

from __future__ import annotations

import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, cast

from ..base import layout
from ..base.endpoints import Endpoint, endpoint_of
from ..base.errors import FleetError
from ..base.files import make_directory, sha256_json
from ..base.records import Json, RecordKind
from ..base.vllm_flags import Flags
from ..driver.shapes import DriverRecord
from ..engine import habits
from ..engine.api import runtime_of
from ..engine.runtime import EngineRecord, Runtime
from ..model.shapes import ModelRecord
from ..patch.request import PatchRequest
from . import paths, ports
from .client import LOOPBACK, Client
from .keys import KEY_VARIABLE
from .shapes import Deployment, DeploymentSection, Identity, ReleaseFile, ReleaseSummary, Span

FOLDER = layout.STATE / "releases"
# A switch such as ADD_BOS_TOKEN=1 only looks like a secret, and masking it would garble a log.
SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Release:
    id: str
    identity: Identity
    vendor: str
    driver: DriverRecord
    engine: EngineRecord
    model: ModelRecord
    patch_request: PatchRequest
    deployments: dict[str, Deployment]
    files: dict[str, ReleaseFile]
    secrets: dict[str, dict[str, str]]
    watchdog_seconds: int = 300

    @classmethod
    def new(cls, fields: Json) -> Release:
        # The id reaches logs, so it leaves the secrets to `identity`, whose hash of them is slow.
        public_files = {path: file for path, file in fields["files"].items() if file["mode"] & stat.S_IROTH}
        return cls(id=sha256_json({**fields, "files": public_files, "secrets": None})[:16], **fields)

    @classmethod
    def load(cls, release_id: str) -> Release:
        record = RECORD.load(_path(release_id))
        if record is None:
            raise FleetError(f"{_path(release_id)} is missing. Run site.yml, which stages the release again.")
        return record

    @classmethod
    def find(cls, release_id: str | None) -> Release | None:
        """None also where the record is lost or damaged."""
        return RECORD.load_if_whole(_path(release_id)) if release_id else None

    @property
    def is_saved(self) -> bool:
        return self.find(self.id) is not None

    @property
    def span(self) -> Span:
        """Of the deployment that this host shares with others, which is then its only one. Else empty."""
        for name, deployment in self.deployments.items():
            if "span" in deployment:
                return {**deployment["span"], "deployment": name}
        return {}

    @property
    def runtime(self) -> Runtime:
        return runtime_of(self.engine)

    @property
    def patch_state(self) -> Path:
        return self.runtime.patch_state(self.engine)

    @property
    def is_patched_in_place(self) -> bool:
        """Otherwise the patches are a part of its engine, which the host's own patch state says nothing of."""
        return self.patch_state == layout.PATCH_STATE

    def processes(self, name: str) -> list[int]:
        return self.runtime.processes(self.engine, paths.unit_name(name))

    def wait_for_port(self, name: str) -> None:
        ports.wait_until_free(self.deployments[name]["port"], reuses=habits.reuses_its_port(self.engine.get("version")))

    @property
    def arguments(self) -> list[str]:
        """Of all its servers. A container gets the host's paths among them."""
        return [word for deployment in self.deployments.values() for word in deployment["command"][1:]]

    @property
    def is_worker(self) -> bool:
        return bool(self.span.get("rank"))

    def save(self) -> None:
        make_directory(FOLDER, 0o700)
        RECORD.replace(_path(self.id), self)

    def client(self, name: str) -> Client:
        """A worker has no API. Its head's answer needs every member, so that stands for its own."""
        deployment = self.deployments[name]
        host = self.span["ips"][0] if self.is_worker and deployment["host"] in LOOPBACK else deployment["host"]
        key = self.secrets[name].get(KEY_VARIABLE)
        return Client(host, deployment["port"], key, _has_tls(deployment), _first_replica(deployment))

    def redact(self, text: str) -> str:
        secrets = {value for env in self.secrets.values() for value in env.values() if len(value) >= SHORTEST_SECRET}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "********")
        return text

    def summary(self) -> ReleaseSummary:
        served = {} if self.is_worker else endpoints(self.deployments)
        summary = cast(ReleaseSummary, {"id": self.id, "vendor": self.vendor, "endpoints": served, **self.identity})
        if self.span:
            summary["span"] = {"deployment": self.span["deployment"], "hosts": self.span["hosts"]}
        return summary


RECORD = RecordKind("release", Release)


def stored() -> list[Release]:
    """Those whose records are whole, oldest first."""
    files = sorted(FOLDER.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
    return [release for path in files if (release := Release.find(path.stem))]


def endpoints(deployments: Mapping[str, DeploymentSection]) -> dict[str, Endpoint]:
    return {name: endpoint_of(item["port"], item["models"], _has_tls(item)) for name, item in deployments.items()}


def _first_replica(deployment: Deployment) -> int | None:
    """The data parallel rank of a member's first engine. Any other rank could answer while this member is frozen."""
    span = deployment.get("span", {})
    size = Flags(deployment["flags"]).count("data-parallel-size") or 1 if span.get("backend") == "mp" else 1
    return span["rank"] * size // len(span["hosts"]) if size > 1 else None


def _has_tls(deployment: DeploymentSection) -> bool:
    return "--ssl-certfile" in deployment["flags"]


def _path(release_id: str) -> Path:
    return FOLDER / f"{release_id}.json"
