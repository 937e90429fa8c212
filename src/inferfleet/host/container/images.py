"""Getting a vendor's image onto the host. Tags of our own keep what releases need, and only those are ever removed."""

from __future__ import annotations

import contextlib
import gzip
import os
import re
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Collection, Iterator

from ..base import artifacts
from ..base.errors import FleetError
from ..base.files import CHUNK, sha256_json
from ..base.records import locked
from .client import LONG_SECONDS, Client, bare_id
from .shapes import ImageSection, Login

BASES, LAYERS = "localhost/inferfleet-base", "localhost/inferfleet-layer"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def source_of(section: ImageSection) -> str:
    return section["file"]["sha256"] if section["file"] else str(section["reference"])


def title_of(section: ImageSection) -> str:
    return section["file"]["name"] if section["file"] else str(section["reference"])


def pin_of(source: str) -> str:
    return f"{BASES}:{sha256_json(source)[:16]}"


def tagged(client: Client, reference: str) -> str | None:
    found = client.inspect("image", reference)
    return bare_id(found["Id"]) if found else None


def storage(client: Client) -> Path:
    info = client.info()
    return Path(info.get("DockerRootDir") or info["store"]["graphRoot"])


def pull(client: Client, reference: str, login: Login | None) -> str:
    env = {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}
    first, slash, _ = reference.partition("/")
    registry = [first] if slash and re.search(r"[.:]|^localhost$", first) else []
    if client.program == "podman" and not registry:
        # It would try the distribution's own registries, if any, and send the login to the first.
        raise FleetError(f"engine_image: podman has no default registry. Put the registry's host before {reference}.")
    with tempfile.TemporaryDirectory(prefix="inferfleet-") as scratch:
        if login:
            env.update(DOCKER_CONFIG=scratch, REGISTRY_AUTH_FILE=f"{scratch}/auth.json")
            words = ["login", f"--username={login['username']}", "--password-stdin", *registry]
            if (outcome := client.attempt(*words, env=env, stdin=login["password"].encode())).status != 0:
                raise FleetError(f"engine_registry_login: `{client.program} login` {outcome.problem}")
        outcome = client.attempt("pull", reference, timeout=LONG_SECONDS, env=env)
    image = tagged(client, reference) if outcome.status == 0 else None
    if image is None:
        raise FleetError(
            f"engine_image: `{client.program} pull {reference}` {outcome.problem}\nCheck the name, the free space and "
            "engine_registry_login. For a host with no way to the registry, give a saved image as {src, sha256}."
        )
    return image


def load(client: Client, archive: Path) -> str:
    """The archive is then removed, since the runtime has a copy."""
    artifacts.require_space(storage(client), archive.stat().st_size, "the image")
    with locked(archive.parent.parent), _loadable(client, archive) as source:
        before = client.images()
        outcome = client.attempt("load", f"--input={source}", timeout=LONG_SECONDS)
        names = re.findall(r"^Loaded image[^:]*: (.+)", outcome.stdout, re.MULTILINE)
        loaded = {tagged(client, name) for line in names for name in line.split(",")}
        for tag, image in client.images().items():
            # Someone else may use a tag that the archive has too.
            if before.get(tag, image) != image:
                client.ask("tag", before[tag], tag)
    if outcome.status != 0:
        raise FleetError(
            f"engine_image: `{client.program} load` of {archive.name} {outcome.problem}\n"
            "Check the free space, and that the file was made by `docker save` or `podman save`."
        )
    if len(loaded) != 1:
        raise FleetError(f"engine_image: {archive.name} holds {len(loaded)} images. Save one alone.")
    shutil.rmtree(archive.parent)
    return str(loaded.pop())


@contextlib.contextmanager
def _loadable(client: Client, archive: Path) -> Iterator[Path]:
    """Debian 12's podman fails on an archive that gzip has compressed."""
    with archive.open("rb") as stream:
        is_gzip = stream.read(2) == b"\x1f\x8b"
    if client.program != "podman" or not is_gzip:
        yield archive
        return
    with tempfile.NamedTemporaryFile(dir=archive.parent) as plain, gzip.open(archive) as packed:
        try:
            shutil.copyfileobj(packed, plain, CHUNK)
            plain.flush()
        except (OSError, EOFError, zlib.error) as error:
            raise FleetError(
                f"engine_image: {archive.name} could not be unpacked in {archive.parent}: {error}"
            ) from error
        yield Path(plain.name)


def require_architecture(found: str, title: str) -> None:
    machine = os.uname().machine
    if found not in (machine, wanted := ARCHITECTURES.get(machine, machine)):
        raise FleetError(
            f"engine_image: {title} is for {found}, and this host is {wanted}. "
            f"Pull it with `--platform linux/{wanted}`, or get the vendor's build for this architecture."
        )


def prune(client: Client, kept: Collection[str], *, check: bool) -> list[str]:
    """The runtime keeps an image that has another tag, or that someone's container uses."""
    ours = [tag for tag in client.images() if tag.rpartition(":")[0] in (BASES, LAYERS) and tag not in kept]
    # Layers go before their bases.
    return [tag for tag in sorted(ours, reverse=True) if check or client.attempt("rmi", tag).status == 0]
