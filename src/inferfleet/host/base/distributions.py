"""Installed distributions, read from their metadata folders alone."""

from __future__ import annotations

import os
import re
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Collection, Iterator, Sequence

from .python_paths import text_of

# The start of the names of vLLM, its plugins and its rebuilds, and of torch and its device back ends.
CORE = ("vllm", "torch", "triton", "transformers")


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def metadata_in(sites: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """Each distribution's name and metadata folder, in the order of `sites`."""
    for site in sites:
        if os.path.isdir(site):
            for entry in sorted(os.listdir(site)):
                stem, suffix = os.path.splitext(entry)
                if suffix in (".dist-info", ".egg-info"):
                    yield canonical(stem.partition("-")[0]), Path(site, entry)


def visible(sites: Sequence[str]) -> dict[str, Path]:
    """The distribution that wins for each name."""
    return dict(reversed(list(metadata_in(sites))))


def header(metadata: Path, field: str) -> list[str]:
    file = _main_file(metadata)
    return (
        [str(value) for value in BytesHeaderParser().parsebytes(file.read_bytes()).get_all(field, [])] if file else []
    )


def version(metadata: Path) -> str | None:
    """From the metadata, or failing that from its folder's name."""
    text = text_of(metadata / "METADATA") or text_of(metadata / "PKG-INFO") or text_of(metadata)
    match = re.search(r"^Version:[ \t]*(\S+)", text, re.MULTILINE) or re.search(r"-(\d[^-]*)", metadata.stem)
    return match[1] if match else None


def needed_by_vllm(sites: Sequence[str]) -> list[str]:
    """The names that vLLM depends on, installed or not. A host's other packages may change without a restart."""
    installed = visible(sites)
    needed: set[str] = set()
    waiting = [name for name in installed if name.startswith(CORE)]
    while waiting:
        name = waiting.pop()
        if name not in needed:
            needed.add(name)
            lines = header(installed[name], "Requires-Dist") if name in installed else []
            waiting += [canonical(re.split(r"[^\w.-]", line)[0]) for line in lines if not re.search(r";.*extra", line)]
    return sorted(needed)


def observe(sites: Sequence[str], names: Collection[str]) -> dict[str, list[int]]:
    """For each watched distribution, by its real path: what an upgrade or a reinstall changes."""
    observed = {}
    for name, metadata in metadata_in(sites):
        if name in names or name.startswith(CORE):
            observed[str(metadata.resolve())] = signature(metadata)
    return observed


def signature(metadata: Path) -> list[int]:
    status = (_main_file(metadata, "RECORD") or metadata).lstat()
    return [status.st_size, status.st_mtime_ns]


def _main_file(metadata: Path, *preferred: str) -> Path | None:
    candidates = [*(metadata / name for name in (*preferred, "METADATA", "PKG-INFO")), metadata]
    return next((path for path in candidates if path.is_file()), None)
