"""The edits that were made to Python packages in a hand-started container, as a bundle."""

from __future__ import annotations

import base64
import csv
import os
from pathlib import Path
from typing import Collection, Sequence, TypedDict

from ..base import procfs
from ..base.errors import FleetError
from ..base.python_paths import SITE_NAMES
from ..container.access import DEV
from ..sandbox.content import is_under
from ..vendors.registry import VENDORS
from .foreign_container import Container

MOST_BYTES = 512 << 20
NAMED_PATHS = 10
SCRATCH = tuple(map(Path, ("/tmp", "/var", "/run", "/dev", "/etc", "/home", "/root")))


class Edits(TypedDict):
    steps: list[dict[str, str]]
    files: dict[str, str]
    """In base64, by their paths in the bundle."""


def capture(container: Container, pythonpath: str, notes: list[str], argv: Sequence[str] = ()) -> Edits:
    """The runtime knows what differs from the image, whether or not a package has a RECORD."""
    root, name = procfs.PROC / str(container.pid) / "root", container.name
    lines = container.runtime.ask("diff", container.facts["Id"], timeout=1800).splitlines()
    changed = sorted(Path(line[2:]) for line in lines if "/__pycache__" not in line)
    on_path = {folder for entry in pythonpath.split(":") if (folder := _real(root, entry))}
    installed = [path for path in changed if path.suffix == ".dist-info"]
    # What pip has put there belongs in an image.
    of_pip = {path.parent / top for path in installed for top in [path.name, *_tops(_inner(root, path / "RECORD"))]}
    sources: dict[str, Path] = {}
    left = []
    for path in changed:
        inner = _inner(root, path)
        if inner.is_dir() or of_pip.intersection([path, *path.parents]) or container.host_path(str(path)):
            continue
        site = _site_of(root, path, on_path)
        if site is None or inner.is_symlink():
            left += [str(path)] if site or not set(SCRATCH).intersection(path.parents) else []
        elif site in on_path or str(path.relative_to(site)) not in sources:
            sources[str(path.relative_to(site))] = inner
    given = {*(path for vendor in VENDORS.values() for path in vendor.container.mounts), "/etc/localtime"}
    named = [Path(word.rpartition("=")[2]) for word in argv[1:]]
    for mount in container.facts["Mounts"]:
        path = Path(mount["Destination"])
        if (site := _site_of(root, path, on_path)) and _inner(root, path).is_file():
            sources[str(path.relative_to(site))] = _inner(root, path)
        elif not (str(path) in given or is_under(path, DEV) or any(is_under(one, path) for one in named)):
            notes.append(
                f"the draft lacks the mount {mount['Source']}:{path} of {name}. If the server needs it, put its "
                "patches in a bundle, or add it as a --volume to engine_container_options"
            )
    advice = f"To keep that, run `{container.runtime.program} commit {name} NAME`, and use NAME as engine_image alone"
    if installed:
        notes.append(f"packages were changed in {name} ({', '.join(path.stem for path in installed)}). {advice}")
    if left:
        notes.append(f"{len(left)} changes in {name} are not captured: {', '.join(left[:NAMED_PATHS])}. {advice}")
    if sum(path.stat().st_size for path in sources.values() if path.is_file()) > MOST_BYTES:
        raise FleetError(f"the edits in {name} exceed {MOST_BYTES >> 20} MiB. {advice}.")
    edits = Edits(steps=[], files={})
    for target, source in sorted(sources.items()):
        if source.is_file():
            edits["steps"].append({"library" if source.suffix == ".so" else "copy": f"files/{target}", "to": target})
            edits["files"][f"files/{target}"] = base64.b64encode(source.read_bytes()).decode()
        else:
            edits["steps"].append({"remove": target})
    return edits


def _inner(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _real(root: Path, folder: str) -> Path | None:
    """As the container resolves it. An absolute link below /proc would lead to the host's files."""
    done, parts = Path("/"), list(Path(folder).parts[1:])
    for _ in range(1000):
        if not parts:
            return done if folder.startswith("/") else None
        part = parts.pop(0)
        step = done.parent if part == ".." else done / part
        if _inner(root, step).is_symlink():
            parts[:0] = Path(os.readlink(_inner(root, step))).parts
        else:
            done = step
    return None


def _tops(record: Path) -> set[str]:
    return (
        {row[0].partition("/")[0] for row in csv.reader(record.read_text().splitlines()) if row}
        if record.is_file()
        else set()
    )


def _site_of(root: Path, path: Path, on_path: Collection[Path]) -> Path | None:
    """The site directory, or the checkout of vLLM or of one of its plugins."""
    sites = [folder for folder in path.parents if folder.name in SITE_NAMES or folder in on_path]
    packages = (folder for folder in reversed(path.parents) if _inner(root, folder / "__init__.py").is_file())
    return next(iter(sites), None) or next((one.parent for one in packages if one.name.startswith("vllm")), None)
