"""From a compiled `Artifact` to a checked file on the controller, and on a host."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...host.base.artifacts import FileFields, Item
from ...host.base.errors import InputError
from . import cache, urls
from .delivery import Transfer


def fetch(artifact: FileFields) -> Path:
    """The artifact's file on the controller, checked."""
    source, sha256 = artifact["src"], artifact["sha256"]
    if urls.is_url(source):
        # Every run imports this file, and few need the HTTP client.
        from .download import download

        headers = {"Referer": artifact["referer"]} if "referer" in artifact else {}
        return cache.file_path(download(urls.reveal(source, sha256), sha256, headers))
    found = cache.checksum(Path(source))
    if found != sha256:
        raise InputError(f"{source} has sha256 {found}, not {sha256}. Get the file again, or correct the checksum.")
    return Path(source)


def deliver(courier: Transfer, artifacts: Sequence[FileFields], store: str = "installers") -> tuple[bool, list[str]]:
    """Put the artifacts on the host. Return whether it lacked any, and their paths there."""
    items = [Item(artifact["sha256"], artifact["name"]) for artifact in artifacts]
    by_item = dict(zip(items, artifacts, strict=True))
    if courier.check_mode:
        # A dry run downloads nothing, but does find a wrong checksum where the file is at hand.
        for artifact in artifacts:
            if not urls.is_url(artifact["src"]):
                fetch(artifact)
    return courier.deliver(store, items, lambda item: fetch(by_item[item]))
