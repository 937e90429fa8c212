"""Saved images in the layouts of vendors' own, with the stand-in engine in them."""

import hashlib
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from . import cache, engines, image
from .vendors import supplies

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
UNUSED = re.compile(
    r"\./(usr/share/(doc|man|locale|perl)|var/(lib|cache)/|usr/lib/(git-core|systemd|[^/]+/perl)|dev/.)"
)
COREX = "usr/local/corex-3.2.3/lib64/python3/dist-packages"
SYSTEM = "usr/local/lib/python3.11/dist-packages"
SET_ENV = "usr/local/Ascend/ascend-toolkit/set_env.sh"
Files = dict[str, bytes | str]
"""By path. Text is the target of a link."""


@dataclass(frozen=True)
class Image:
    files: Callable[[], Files] = dict
    config: Mapping[str, object] = field(default_factory=dict)
    architecture: str = "amd64"


def _unpacked(wheel: Path, site: str) -> Files:
    with zipfile.ZipFile(wheel) as archive:
        return {f"{site}/{name}": archive.read(name) for name in archive.namelist()}


def _corex() -> Files:
    """Only PYTHONPATH leads to the vllm that serves, through a link. A second install lies unused."""
    wheel = engines.standin_wheel("0.6.3+corex.3.2.3")
    files = _unpacked(wheel, COREX) | _unpacked(wheel, "opt/conda/lib/python3.10/site-packages")
    return files | _unpacked(supplies.file(supplies.TORCH), COREX) | {"usr/local/corex": "corex-3.2.3"}


def _cann() -> Files:
    """An editable checkout, and an environment that only the entry point sets up."""
    files = _unpacked(engines.standin_wheel("0.32.0"), SYSTEM) | _unpacked(supplies.file(supplies.TORCH), SYSTEM)
    moved = {name.replace(f"{SYSTEM}/vllm/", "vllm-workspace/vllm/vllm/"): data for name, data in files.items()}
    return moved | {
        f"{SYSTEM}/vllm-0.32.0.dist-info/RECORD": b"__editable__.vllm.pth,,\n",
        f"{SYSTEM}/__editable__.vllm.pth": b"/vllm-workspace/vllm\n",
        SET_ENV: b"export ASCEND_HOME_PATH=/usr/local/Ascend/cann ATB_HOME_PATH='/usr/local/Ascend/atb $%s'\n"
        b"export PGPASSWORD=lab-key-of-the-script\n",
    }


IMAGES = {
    "image-corex": Image(
        _corex,
        {
            # As in images whose .bashrc alone sets PYTHONPATH.
            "Env": [f"PATH={PATH}", "HF_TOKEN=lab-key-of-the-image"],
            "Cmd": ["/bin/bash"],
        },
    ),
    "image-cann": Image(
        _cann,
        {
            "Env": [f"PATH={PATH}", "HF_TOKEN=lab-key-of-the-image"],
            "Entrypoint": ["/bin/bash", "-c", f'source /{SET_ENV} && exec "$@"', "--"],
        },
    ),
    "image-bare": Image(),
    "image-arm64": Image(architecture="arm64"),
}


def archive(name: str) -> Path:
    """As `docker save | gzip` writes it, tagged `vendor.invalid/NAME:1`."""
    wanted, root = IMAGES[name], image.archive() / "root.tar"
    files = wanted.files()

    def make(folder: Path) -> None:
        layers = [_system(root), _tar(files)]
        digests = [hashlib.sha256(layer).hexdigest() for layer in layers]
        config: dict[str, object] = {
            "architecture": wanted.architecture,
            "os": "linux",
            "config": {"Env": [f"PATH={PATH}"], **wanted.config},
        }
        config |= {"rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]}}
        config |= {"created": "2026-01-01T00:00:00Z", "history": [{"created": "2026-01-01T00:00:00Z"}] * len(layers)}
        names = [f"{digest}.tar" for digest in digests]
        manifest = [{"Config": "config.json", "RepoTags": [f"vendor.invalid/{name}:1"], "Layers": names}]
        members: Files = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
        with tarfile.open(folder / f"{name}.tar.gz", "w:gz", compresslevel=1) as saved:
            for member, content in _members(members | dict(zip(names, layers, strict=True))):
                saved.addfile(member, content)

    return cache.entry(name, (root, files, wanted.config, UNUSED.pattern), make) / f"{name}.tar.gz"


def _system(root: Path) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(root) as source, tarfile.open(fileobj=buffer, mode="w") as target:
        for member in source:
            if not UNUSED.match(member.name) and not (member.islnk() and UNUSED.match(member.linkname)):
                target.addfile(member, source.extractfile(member) if member.isfile() else None)
    return buffer.getvalue()


def _tar(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as target:
        for member, content in _members(files):
            target.addfile(member, content)
    return buffer.getvalue()


def _members(files: Files) -> Iterator[tuple[tarfile.TarInfo, io.BytesIO | None]]:
    for folder in sorted({str(parent) for name in files for parent in Path(name).parents} - {"."}):
        member = tarfile.TarInfo(folder)
        member.type, member.mode = tarfile.DIRTYPE, 0o755
        yield member, None
    for name, content in files.items():
        member = tarfile.TarInfo(name)
        if isinstance(content, str):
            member.type, member.linkname = tarfile.SYMTYPE, content
        else:
            member.size = len(content)
        yield member, io.BytesIO(content) if isinstance(content, bytes) else None
