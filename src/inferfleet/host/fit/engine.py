"""What changes with vLLM's version. docs/development.md says which boundaries were read in its source."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Tuple

from ..base.errors import InputError

Version = Tuple[int, int, int]
GIB = 1 << 30

NEWEST: Version = (0, 32, 0)
CHUNKS_LONG_CONTEXTS: Version = (0, 5, 3)
PROFILES_TENSORS: Version = (0, 6, 4)  # Earlier ones also count what torch's allocator holds in reserve.
LARGER_CHUNKS: Version = (0, 6, 5)
CACHES_LATENTS: Version = (0, 7, 1)
V1_BY_DEFAULT: Version = (0, 8, 0)
FREES_WINDOWS: Version = (0, 9, 1)
LEAN_SAMPLER: Version = (0, 17, 0)
LARGER_SHARE: Version = (0, 20, 0)
COUNTS_GRAPHS: Version = (0, 21, 0)
LAST_KNOWN_TO_SCALE_YARN: Version = (0, 27, 99)

LONG_CONTEXT = 32768


def parse_version(text: str | None) -> Version:
    if not text:
        return NEWEST
    match = re.match(r"v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?", text.strip())
    if not match:
        raise InputError(f"{text[:40]!r} is not a vLLM version. Write it as 0.6.3 or 0.6.3+corex.3.2.3.")
    major, minor, patch = (int(part or 0) for part in match.groups())
    # A build from a clone without tags calls itself 0.1.devN.
    return NEWEST if (major, minor) < (0, 2) else (major, minor, patch)


@dataclass(frozen=True)
class Batch:
    """The largest step, which the engine runs once at the start to measure its peak."""

    tokens: int
    sequences: int


def default_share(version: Version) -> float:
    return 0.92 if version >= LARGER_SHARE else 0.9


def default_batch(version: Version, device_bytes: float, length: int, chunked: bool) -> Batch:
    if version < V1_BY_DEFAULT:
        batch = Batch(512 if chunked and version < LARGER_CHUNKS else 2048, 256)
    elif device_bytes >= 160 * GIB and version >= NEWEST:
        batch = Batch(16384, 1024)
    elif device_bytes >= 70 * GIB:
        batch = Batch(8192, 1024)
    else:
        batch = Batch(2048, 256)
    return batch if chunked else Batch(max(length, batch.tokens), batch.sequences)
