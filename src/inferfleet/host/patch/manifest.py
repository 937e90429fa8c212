"""A package's RECORD: the files that its vendor shipped, and how an install differs from them."""

from __future__ import annotations

import base64
import csv
import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping

from ..base.errors import FleetError, InputError
from ..base.files import sha256_file


@dataclass(frozen=True)
class Differences:
    edited: list[Path]
    missing: list[Path]
    added: list[Path]


def parse_record(content: bytes) -> dict[str, str]:
    """The sha256 of each file that has one, by its name relative to the site directory."""
    digests = {}
    try:
        for row in csv.reader(content.decode("utf-8-sig", "surrogateescape").splitlines()):
            algorithm, _, digest = row[1].partition("=") if len(row) > 1 else ("", "", "")
            if algorithm == "sha256":
                # Some vendors' build scripts write hexadecimal.
                digests[row[0]] = digest.lower() if len(digest) == 64 else base64.urlsafe_b64decode(f"{digest}==").hex()
    except (csv.Error, ValueError) as error:
        raise FleetError(f"a RECORD is damaged ({error}). Reinstall the package.") from error
    return digests


def wheel_record(wheel: Path) -> tuple[str, bytes]:
    """The name of a wheel's metadata folder, and its RECORD."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/RECORD", name))
            return name.partition("/")[0], archive.read(name)
    except (OSError, zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"{wheel} is not a wheel with one RECORD ({error}).") from error


def shipped_files(record: Path | bytes | None, package: str, root: Path) -> dict[Path, str]:
    """The hashes that `record` gives for the package at `root`. An editable install has none."""
    if isinstance(record, Path):
        record = record.read_bytes() if record.is_file() else None
    names = parse_record(record or b"")
    prefix = f"{package}/"
    return {
        root / name[len(prefix) :]: digest
        for name, digest in names.items()
        if name.startswith(prefix) and not name.endswith(".pyc") and ".." not in name.split("/")
    }


def files_under(root: Path) -> list[Path]:
    """The files and links in a tree, without bytecode."""
    found = []
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name != "__pycache__"]
        found += [Path(folder, name) for name in names if not name.endswith(".pyc")]
    return sorted(found)


def compare(root: Path, shipped: Mapping[Path, str]) -> Differences:
    present = [path for path in shipped if path.is_file()]
    return Differences(
        edited=sorted(path for path in present if sha256_file(path) != shipped[path]),
        missing=sorted(set(shipped) - set(present)),
        added=[path for path in files_under(root) if path not in shipped],
    )
