"""Keeping needrestart away from our units. On Ubuntu 24.04 it restarts services after an update, with no drain."""

from __future__ import annotations

from pathlib import Path

from .errors import Finding
from .files import write_atomic

FILE = Path("/etc/needrestart/conf.d/inferfleet.conf")
TEXT = b"# Managed by inferfleet.\n$nrconf{override_rc}{qr(^inferfleet-)} = 0;\n"


def findings() -> list[Finding]:
    if not FILE.parent.is_dir() or (FILE.is_file() and FILE.read_bytes() == TEXT):
        return []
    return [Finding("unit", str(FILE), "is missing or edited, so needrestart may restart servers without a drain")]


def exempt() -> None:
    if findings():
        write_atomic(FILE, TEXT)
