"""The content that bundles and vendors' wheels can supply, by hash."""

from __future__ import annotations

import hashlib
import io
import shutil
import zipfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from ...host.base.errors import FleetError, InputError
from ...host.base.files import CHUNK, sha256_file
from ...host.patch.manifest import parse_record, wheel_record
from ...host.patch.shapes import Wheel


class Blobs:
    def __init__(self) -> None:
        self._openers: dict[str, Callable[[ExitStack], IO[bytes]]] = {}

    def add_file(self, path: Path) -> str:
        digest = sha256_file(path)
        self._openers[digest] = lambda _: path.open("rb")
        return digest

    def add_bytes(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self._openers[digest] = lambda _: io.BytesIO(content)
        return digest

    def add_wheel(self, path: Path) -> Wheel:
        """Offer each file of a wheel under the hash that its RECORD gives, and describe the wheel for the host."""
        metadata, record = wheel_record(path)
        members = parse_record(record)
        for member, digest in members.items():
            self._openers.setdefault(digest, _member_opener(path, member))
        return {
            "name": path.name,
            "version": metadata.removesuffix(".dist-info").partition("-")[2],
            "packages": sorted({member.split("/")[0] for member in members if member.count("/")} - {metadata}),
            "record": self.add_bytes(record),
        }

    def pack(self, digests: Iterable[str], archive: Path) -> None:
        """Write one archive of these blobs, so that any number of them travels in one transfer."""
        with zipfile.ZipFile(archive, "w") as packed:
            for digest in digests:
                with packed.open(digest, "w", force_zip64=True) as target:
                    self.copy(digest, target)

    def copy(self, digest: str, target: IO[bytes]) -> None:
        if digest not in self._openers:
            raise FleetError(
                f"blob {digest} is neither in the host's store nor in a bundle on the controller. "
                "If a bundle was edited during the run, run again."
            )
        with ExitStack() as stack, self._openers[digest](stack) as source:
            shutil.copyfileobj(source, target, CHUNK)


def _member_opener(wheel: Path, member: str) -> Callable[[ExitStack], IO[bytes]]:
    def open_member(stack: ExitStack) -> IO[bytes]:
        try:
            return stack.enter_context(zipfile.ZipFile(wheel)).open(member)
        except KeyError:
            raise InputError(f"{wheel} lacks {member}, which its RECORD lists. Fetch the wheel again.") from None

    return open_member
