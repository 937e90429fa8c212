"""What of the host a container gets: its cards, its files and its rights."""

from __future__ import annotations

import csv
import io
import json
import os
import re
import resource
import shutil
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from ..base.errors import FleetError
from ..base.process import SYSTEM_PATH
from ..sandbox.content import is_under
from ..vendors.base import Vendor
from ..vendors.registry import VENDORS
from .client import Client
from .shapes import CdiRoute, ContainerRecord

DEV = Path("/dev")
CDI_FOLDERS = (Path("/etc/cdi"), Path("/var/run/cdi"))
RDMA_NODES = "infiniband/*"
MOST_OPEN_FILES = 1048576
FIRST_PODMAN_WITH_CDI = [4, 1]
JSON_PATH = re.compile(r'"/(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"')


def cdi_route(client: Client, vendor: Vendor, *, has_driver: bool = True) -> CdiRoute | None:
    """How this runtime takes the vendor's CDI names. `--gpus` is no way: a reload of systemd can undo it."""
    kind, runtime = vendor.container.cdi_kind, vendor.container.runtime
    if kind is None:
        if runtime and (client.program != "docker" or runtime not in (client.info().get("Runtimes") or {})):
            raise FleetError(
                f"A container gets {vendor.title}'s cards only from docker's runtime {runtime}. "
                "Install the vendor's container toolkit, and set engine_runtime: docker."
            )
        return "runtime" if runtime else None
    specs = (path for folder in CDI_FOLDERS for pattern in ("*.yaml", "*.json") for path in folder.glob(pattern))
    # Before the driver is there, the tool that will write the file is enough.
    is_coming = not has_driver and shutil.which(vendor.container.cdi_tool, path=SYSTEM_PATH)
    if not (is_coming or any(kind.encode() in path.read_bytes() for path in specs)):
        raise FleetError(
            f"A container cannot get {vendor.title}'s cards: no file in {' or '.join(map(str, CDI_FOLDERS))} "
            f"describes {kind}. {vendor.container.cdi_advice}"
        )
    info = client.info()
    if client.program == "podman":
        version = info["version"]["Version"]
        if [int(part) for part in version.split(".")[:2]] < FIRST_PODMAN_WITH_CDI:
            raise FleetError(
                f"A container cannot get {vendor.title}'s cards: podman {version} has no CDI. "
                "Install podman 4.1 or newer, or set engine_runtime: docker."
            )
        return "device"
    if info.get("CDISpecDirs"):
        return "device"
    if runtime not in (info.get("Runtimes") or {}):
        raise FleetError(
            f"A container cannot get {vendor.title}'s cards: this docker has neither CDI nor the runtime {runtime}. "
            "Configure one of them in /etc/docker/daemon.json, or set engine_runtime: podman."
        )
    return "runtime"


def cards_of(record: ContainerRecord, env: Mapping[str, str]) -> list[int]:
    """Those that `env` chooses, by the host's numbers."""
    named = next((env[name] for name in VENDORS[record["vendor"]].visible_devices if name in env), "")
    return [int(card) for card in named.split(",") if card.isdigit()]


def card_options(record: ContainerRecord, cards: Sequence[int]) -> list[str]:
    vendor = VENDORS[record["vendor"]]
    needs, chosen = vendor.container, sorted(cards)
    options = ["--privileged"] if record["privileged"] else []
    if not chosen:
        return options
    options += [*needs.options, *(mount(path) for path in needs.mounts if os.path.exists(path))]
    patterns = [RDMA_NODES, *needs.more_nodes]
    names = [f"{needs.cdi_kind}={card}" if needs.cdi_kind else str(card) for card in chosen]
    if record["cdi"] == "device":
        options += [f"--device={name}" for name in names]
    elif record["cdi"] == "runtime":
        options += [f"--runtime={needs.runtime}", f"--env={needs.runtime_variable}={','.join(names)}"]
    else:
        patterns += [pattern for pattern in vendor.device_nodes if pattern != needs.card_nodes]
    nodes = [node for pattern in patterns for node in _nodes(pattern)]
    if needs.card_nodes:
        nodes += [node for card, node in enumerate(_nodes(needs.card_nodes)) if card in chosen]
    return options + [f"--device={node}" for node in nodes]


def inner_env(record: ContainerRecord, env: Mapping[str, str]) -> dict[str, str]:
    """A container that gets only its own cards counts them from 0. A privileged one sees all."""
    vendor, cards = VENDORS[record["vendor"]], cards_of(record, env)
    inner = {**env, "USER": record["account"]["name"]}
    if cards and (record["cdi"] or vendor.container.card_nodes) and not record["privileged"]:
        inner.update(dict.fromkeys(vendor.visible_devices, ",".join(str(sorted(cards).index(card)) for card in cards)))
    # Images preset it to `all`.
    inner.pop(vendor.container.runtime_variable or "", None)
    return inner


def rights(record: ContainerRecord) -> list[str]:
    """As a unit on the host has them."""
    account = record["account"]
    return [
        f"--user={account['uid']}:{account['gid']}",
        *(f"--group-add={group}" for group in account["groups"]),
        *([] if record["privileged"] else ["--cap-drop=ALL"]),
        *("--security-opt=no-new-privileges", "--read-only", "--tmpfs=/tmp:exec,mode=1777", "--ipc=host"),
        # Podman allows only 2048 threads by default.
        "--pids-limit=-1",
        f"--ulimit=nproc={_granted(resource.RLIMIT_NPROC, resource.RLIM_INFINITY)}",
        f"--ulimit=memlock={_granted(resource.RLIMIT_MEMLOCK, resource.RLIM_INFINITY)}",
        f"--ulimit=nofile={_granted(resource.RLIMIT_NOFILE, MOST_OPEN_FILES)}",
    ]


def mount(source: object, target: object = None, *, writable: bool = False) -> str:
    # Unlike --volume, this takes a colon, and makes no folder in place of a missing source.
    fields = ["type=bind", f"source={source}", f"target={target or source}", *([] if writable else ["readonly"])]
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(fields)
    return f"--mount={text.getvalue()}"


def keeping_owner(option: str) -> str:
    """Podman's U hands a volume to the container's user, and so root's container would take it from the server."""
    if option.startswith("--mount="):
        return re.sub(r",(U|chown)(=\w+)?(?=,|$)", "", option)
    if option.startswith("--volume=") and option.count(":") == 2:
        folders, _, flags = option.rpartition(":")
        return f"{folders}:{','.join(flag for flag in flags.split(',') if flag != 'U') or 'rw'}"
    return option


def named_paths(words: Iterable[str]) -> set[Path]:
    """The host's paths among a server's arguments, such as a model, `name=/adapter` or a string in JSON."""
    parts = (part for word in words for part in (word, *word.split("="), *map(json.loads, JSON_PATH.findall(word))))
    return {Path(os.path.normpath(part)) for part in parts if _is_on_host(part)}


def paths_in_env(env: Mapping[str, str], image: Mapping[str, str], given: Sequence[Path]) -> dict[str, str]:
    """The host's paths that a deployment adds to the `image`'s environment, each with its variable."""
    return {
        entry: name
        for name, value in env.items()
        for entry in value.split(":")
        if _is_on_host(entry)
        and entry not in f"{image.get(name, '')}:{SYSTEM_PATH}".split(":")
        and not any(is_under(Path(entry), path) for path in (*given, DEV))
    }


def absent(paths: list[str]) -> list[str]:
    return [path for path in paths if not os.path.exists(path)]


def _is_on_host(text: str) -> bool:
    return text.startswith("/") and bool(os.path.normpath(text).strip("/")) and os.path.exists(text)


def named_files(words: Iterable[str]) -> list[str]:
    """Mounts for `named_paths`. The runtime follows links at each start, so a renewed certificate is seen."""
    sources = {path: path for path in named_paths(words)}
    # In a hub's cache, a model is a folder of links that lead out of it.
    for link in [link for path in sources for link in path.rglob("*") if link.is_symlink() and link.exists()]:
        sources.setdefault(Path(os.path.normpath(link.parent / os.readlink(link))), link)
    outer = (path for path in sorted(sources) if sources.keys().isdisjoint(path.parents))
    return [mount(sources[path], path) for path in outer]


def _nodes(pattern: str) -> list[Path]:
    found = (node for node in DEV.glob(pattern) if not node.is_dir())
    return sorted(found, key=lambda node: ([int(digits) for digits in re.findall(r"\d+", node.name)], node.name))


def _granted(kind: int, wanted: int) -> int:
    """A runtime fails on a limit that the host may not grant, where systemd takes the nearest."""
    soft, hard = resource.getrlimit(kind)
    if hard == resource.RLIM_INFINITY or 0 <= wanted <= hard:
        return wanted
    try:
        resource.setrlimit(kind, (soft, wanted))
    except (ValueError, OSError):
        return hard
    return wanted
