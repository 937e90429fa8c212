"""A release: everything a host serves with. It is stored whole, so going back to it needs no inventory."""

from __future__ import annotations

import stat
from dataclasses import asdict, dataclass
from pathlib import Path

from ..base import layout
from ..base.errors import FleetError
from ..base.files import make_directory, sha256_json
from ..base.records import Json, load_record, save_record
from .client import LOOPBACK, Client

FOLDER = layout.STATE / "releases"
KEY_VARIABLE = "VLLM_API_KEY"
# A switch such as ADD_BOS_TOKEN=1 only looks like a secret, and masking it would garble a log.
SHORTEST_SECRET = 4


@dataclass(frozen=True)
class Release:
    id: str
    identity: Json
    """What the controller asked for: `fingerprint`, `inputs`, `hashes` by role, `kind` and `address`."""
    vendor: str
    driver: Json
    engine: Json
    model: Json
    patch_request: Json
    deployments: dict[str, Json]
    files: dict[str, Json]
    secrets: dict[str, dict[str, str]]
    watchdog_seconds: int

    @classmethod
    def new(cls, fields: Json) -> Release:
        # The id reaches logs, so it leaves the secrets to `identity`, whose hash of them is slow.
        public_files = {path: file for path, file in fields["files"].items() if file["mode"] & stat.S_IROTH}
        return cls(id=sha256_json({**fields, "files": public_files, "secrets": None})[:16], **fields)

    @classmethod
    def load(cls, release_id: str) -> Release:
        record = load_record(_path(release_id))
        if record is None:
            raise FleetError(f"{_path(release_id)} is missing. Restore it from a backup, or run site.yml again.")
        return cls(**record)

    @property
    def is_saved(self) -> bool:
        return _path(self.id).exists()

    @property
    def span(self) -> Json:
        """Of the deployment that this host shares with others, which is then its only one. Else empty."""
        spans = ({**item["span"], "deployment": name} for name, item in self.deployments.items() if "span" in item)
        return next(spans, {})

    @property
    def is_worker(self) -> bool:
        return bool(self.span.get("rank"))

    def save(self) -> None:
        make_directory(FOLDER, 0o700)
        save_record(_path(self.id), asdict(self))

    def client(self, name: str) -> Client:
        """A worker has no API. Its head's answer needs every member, so that stands for its own."""
        deployment = self.deployments[name]
        host = self.span["ips"][0] if self.is_worker and deployment["host"] in LOOPBACK else deployment["host"]
        tls = "--ssl-certfile" in deployment["flags"]
        return Client(host, deployment["port"], self.secrets[name].get(KEY_VARIABLE), tls)

    def redact(self, text: str) -> str:
        secrets = {value for env in self.secrets.values() for value in env.values() if len(value) >= SHORTEST_SECRET}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "********")
        return text

    def summary(self) -> Json:
        """What the controller may know of this release."""
        served = {} if self.is_worker else endpoints(self.deployments)
        span = {"span": {key: self.span[key] for key in ("deployment", "hosts")}} if self.span else {}
        return {"id": self.id, "vendor": self.vendor, "endpoints": served, **span, **self.identity}


def endpoints(deployments: Json) -> Json:
    return {name: {"port": item["port"], "models": item["models"]} for name, item in deployments.items()}


def _path(release_id: str) -> Path:
    return FOLDER / f"{release_id}.json"
