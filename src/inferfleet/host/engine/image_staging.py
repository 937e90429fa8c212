"""Choosing the host's container runtime, pinning engine_image, and asking the image where its vLLM is."""

from __future__ import annotations

import grp
import os
import pwd
from pathlib import Path
from typing import Mapping, Sequence, cast

from ..base import artifacts, systemd
from ..base.errors import FleetError
from ..base.files import make_directory
from ..base.process import SYSTEM_PATH
from ..base.trust import UNPRIVILEGED
from ..container import access, client, entry_point, images, inside
from ..container.client import Client
from ..container.shapes import Account, ContainerRecord, ImageSection
from ..patch.discovery.metadata import origin_of
from ..vendors.job import this_system
from ..vendors.registry import VENDORS
from . import layers
from .host_runtime import require_vllm
from .interpreter import probe
from .runtime import Engine, EngineRecord, EngineResult, ImageNeeds, Request

KIND = "image"
SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH")
PACKAGES = {("apt", "docker"): "docker.io"}
NO_VLLM = (
    "Name its interpreter in engine_python, or the script that sets up its paths in engine_image_scripts. "
    "If it has no vLLM, build an image that does"
)


def stage(request: Request, *, check: bool, has_driver: bool) -> EngineResult:
    """Without the driver, the image is still fetched and examined, so that a wrong one stops no server."""
    section = cast(ImageSection, request.image)
    earlier = [record["container"] for record in request.earlier if "container" in record]
    runtime = Client(_program(section, earlier))
    title = images.title_of(section)
    if runtime.program not in client.installed():
        package = PACKAGES.get((this_system().family or "", runtime.program), runtime.program)
        return _planned(request, runtime, f"install {package}") if check else _needs(packages=[package])
    if runtime.program == "docker" and systemd.exists("docker.service") and not systemd.show("docker.service").running:
        if check:
            return _planned(request, runtime, "start docker")
        systemd.start("docker.service")
    source, known = images.source_of(section), runtime.images()
    own = [record for record in earlier if (record["program"], record["source"]) == (runtime.program, source)]
    pinned = own[0]["image"] if own else known.get(images.pin_of(source))
    image = pinned if pinned in known and not (request.accept_changes and section["reference"]) else None
    if image is None and check:
        image = images.tagged(runtime, source) if section["reference"] else None
        if image is None:
            return {**_planned(request, runtime, f"fetch {title}"), **_needs(file=bool(section["file"]))}
    if image is None and (image := _fetch(request, runtime, section, pinned)) is None:
        return _needs(file=True)
    changed = known.get(images.pin_of(source)) != image
    if changed and not check:
        make_directory(layers.folder(runtime.program), 0o700)
        runtime.ask("tag", image, images.pin_of(source))
    record = _record(request, runtime, image, has_driver)
    if layer := next((one["layer"] for one in earlier if one["image"] == image), None):
        record["layer"] = layer
    warnings: list[str] = []
    result: EngineResult = {"changed": changed, "release": _engine(request, record, title, warnings)}
    if section["reference"] and images.tagged(runtime, source) not in (None, image):
        warnings.append(f"engine_image: {title} has moved, and this host stays on the image {image[:12]}.")
    if warnings:
        result["warnings"] = warnings
    return {**result, "diff": {"prepared": f"pin {title} to the image {image[:12]}"}} if changed else result


def _program(section: ImageSection, earlier: Sequence[ContainerRecord]) -> str:
    present = client.installed()
    choices = [section["runtime"], *(one["program"] for one in earlier if one["program"] in present), *present]
    return next(filter(None, choices), "podman")


def _needs(*, packages: Sequence[str] = (), file: bool = False) -> EngineResult:
    return {"image_needs": ImageNeeds(system_packages=list(packages), file=file)}


def _fetch(request: Request, runtime: Client, section: ImageSection, pinned: str | None) -> str | None:
    """None until the controller has sent the file."""
    if file := section["file"]:
        store, item = artifacts.store("images"), artifacts.Item(file["sha256"], file["name"])
        return images.load(runtime, store.path(item)) if store.holds(item, reseal=True) else None
    reference = str(section["reference"])
    image = images.tagged(runtime, reference) or images.pull(runtime, reference, request.login)
    if pinned not in (None, image) and not request.accept_changes:
        raise FleetError(
            f"engine_image: this host's image {str(pinned)[:12]} is gone, and {reference} has moved to {image[:12]}. "
            "Name the old image by its digest, or take the new one with -e engine_accept_changes=true."
        )
    return image


def _record(request: Request, runtime: Client, image: str, has_driver: bool) -> ContainerRecord:
    section, vendor = cast(ImageSection, request.image), VENDORS[request.vendor]
    return {
        "program": runtime.program,
        "source": images.source_of(section),
        "image": image,
        "env": {},
        "account": _account(request),
        "vendor": vendor.name,
        "cards": list(request.cards) if has_driver else [],
        "cdi": access.cdi_route(runtime, vendor, has_driver=has_driver) if image else None,
        "privileged": vendor.container.privileged if section["privileged"] is None else section["privileged"],
        "options": section["options"],
    }


def _account(request: Request) -> Account:
    try:
        user = pwd.getpwnam(request.user)
    except KeyError:
        # A dry run on a bare host has not made it.
        user = pwd.getpwnam(UNPRIVILEGED)
    gids = {group.gr_name: group.gr_gid for group in grp.getgrall()}
    groups = {*os.getgrouplist(user.pw_name, user.pw_gid), *(gids.get(name) or int(name) for name in request.groups)}
    return {"name": user.pw_name, "uid": user.pw_uid, "gid": user.pw_gid, "groups": sorted(groups)}


def _planned(request: Request, runtime: Client, plan: str) -> EngineResult:
    python = request.python or "python3"
    record = EngineRecord(kind=KIND, stamp="", python=python, container=_record(request, runtime, "", False))
    engine = Engine(python=python, root=None, pythonpath=[], env={}, present=False, record=record)
    return {"changed": True, "release": engine, "diff": {"prepared": plan}}


def _engine(request: Request, container: ContainerRecord, title: str, warnings: list[str]) -> Engine:
    runtime, image = Client(container["program"]), container["image"]
    facts = runtime.inspect("image", image) or {}
    images.require_architecture(facts["Architecture"], title)
    options = [*access.card_options(container, container["cards"]), *container["options"]]
    scripts = cast(ImageSection, request.image)["scripts"]
    found = entry_point.surroundings(runtime, image, facts["Config"].get("Entrypoint") or [], scripts, options)
    warnings += [
        f"engine_image: a script of {title} exports {name}, and a unit holds no secret, so servers start without "
        "that value. If they need it, set it in serve_env, or in serve_api_key if it is the server's API key."
        for name in sorted(entry_point.lost_secrets(runtime, image, found, options).difference(request.given_env))
    ]
    pythons = [request.python] if request.python else found.pythons
    if not pythons:
        raise FleetError(f"engine_image: {title} has no Python of 3.8 or newer in the usual places. {NO_VLLM}.")
    container["env"] = env = _merged(request.env, found.env)
    own_path = [*request.service_path, *request.own_path]
    searched = {**env, "PYTHONPATH": ":".join(filter(None, [env["PYTHONPATH"], *own_path]))}
    arguments = [pythons, searched, container["account"]["name"]]
    try:
        record: EngineRecord = inside.call(container, pythons[0], image, find_vllm, arguments, container["options"])
    except FleetError as error:
        raise FleetError(f"engine_image: {title}: {error}") from error
    prefix = os.path.dirname(os.path.dirname(record["python"]))
    container["env"] = env = {name: value.replace("{venv}", prefix) for name, value in env.items()}
    record.update({"kind": KIND, "root": None, "stamp": "", "container": container})
    pythonpath = list(request.own_path)
    return {
        "python": record["python"],
        "root": None,
        "pythonpath": pythonpath,
        "env": env,
        "present": True,
        "record": record,
    }


def _merged(vendor: Mapping[str, str], image: Mapping[str, str]) -> dict[str, str]:
    """The vendor's folders come last, for an image that sets its paths only in an interactive shell."""
    env = {**vendor, **image}
    for name in SEARCH_PATHS:
        folders = f"{image.get(name, SYSTEM_PATH if name == 'PATH' else '')}:{vendor.get(name, '')}".split(":")
        env[name] = ":".join(dict.fromkeys(filter(None, folders)))
    return env


def find_vllm(pythons: list[str], env: dict[str, str], user: str) -> EngineRecord:
    """In the image: the first of `pythons` with which the service's user can import vllm."""
    errors = []
    for python in pythons:
        try:
            found = probe(python, env, user)
            vllm = require_vllm(user, python, found, NO_VLLM)
        except FleetError as error:
            errors.append(error)
            continue
        package = Path(vllm).resolve().parent
        version = origin_of("vllm", package, [package.parent, *map(Path, found.path)]).version
        sites = list(dict.fromkeys([*map(os.path.realpath, found.path), str(package.parent)]))
        return {"python": python, "vllm": vllm, "version": version, "sites": sites}
    raise errors[0]
