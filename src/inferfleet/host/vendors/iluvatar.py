"""Iluvatar CoreX: BI-V100, BI-V150 and MR-V100."""

from __future__ import annotations

import re
from pathlib import Path

from . import smi
from .base import Card, Component, ContainerNeeds, Recipe, Tool, Vendor, Versions, linked_version
from .job import Job

PREFIX = Path("/usr/local/corex")
# CoreX 3.2 keeps torch and vllm here. 4.x puts them in the system's Python.
SITE = f"{PREFIX}/lib64/python3/dist-packages"
TARGETS = {"BI-V100": "ivcore10", "BI-V150": "ivcore11", "MR-V100": "ivcore11"}
# The plain table, because the names of --query-gpu's fields differ between releases.
CARD_ROWS = re.compile(
    r"^\| +(?P<index>\d+) +(?P<model>[^|]+?) +\| +(?P<bus>\w+:\w+:\w+\.\w) .*\n"
    r"\|[^|]*\|(?P<used>[^|]+?) / (?P<total>[^|]+)\|",
    re.MULTILINE,
)


def cards(tool: Tool) -> list[Card]:
    return smi.rows_as_cards(CARD_ROWS, tool(), _target)


def _target(model: str) -> str | None:
    return next((target for name, target in TARGETS.items() if name in model), None)


def versions(job: Job, tool: Tool) -> Versions:
    """Releases, by their folders' names. ixsmi's own number is another: 3.2.1 in CoreX 3.2.3."""
    release = linked_version(PREFIX)
    if job.toolkit_version is None:
        return {"driver": release, "toolkit": release}
    # A toolkit of another release takes over the link, and the driver stays in its own folder.
    driver_there = (PREFIX.with_name(f"{PREFIX.name}-{job.version}") / "bin/corex-driver-uninstaller").exists()
    return {"driver": job.version if driver_there else release, "toolkit": release}


def recipe(job: Job) -> Recipe:
    flags: tuple[str, ...] = ("--silent", "--driver", "--toolkit")
    if "driver" in job.installers and job.installers["driver"]["name"].startswith("corex-driver-"):
        flags = ()
    elif "toolkit" in job.installers or job.in_container:
        flags = ("--silent", "--driver")
    components = [Component("driver", job.version, flags=flags)]
    if "toolkit" in job.installers or job.toolkit_version not in (None, job.version):
        components.append(Component("toolkit", job.toolkit_version, flags=("--silent", "--toolkit"), inside="driver"))
    return Recipe(
        components=tuple(components),
        build_packages=("gcc", "make", "cmake", "kmod", "dkms", "unzip", "openssl", "python3-pip"),
    )


VENDOR = Vendor(
    name="iluvatar",
    title="Iluvatar",
    # The BI-V100's class is not known, so every class that a card could claim counts.
    pci_classes=(("1e3e", "12"), ("1e3e", "03"), ("1e3e", "0b")),
    installers=("driver", "toolkit"),
    recipe=recipe,
    versions=versions,
    modules=("iluvatar",),
    former_modules=("bi_driver",),
    release_parts_in_driver=2,
    device_nodes=("iluvatar[0-9]*",),
    # Unconfirmed: the guides use --privileged, and only ixsmi is shown without it. engine_privileged overrides this.
    container=ContainerNeeds(more_nodes=("itrctl",)),
    tools=(f"{PREFIX}/bin/ixsmi",),
    cards=cards,
    holders=smi.table_holders,
    prefixes=(str(PREFIX),),
    env={
        "PATH": f"{PREFIX}/bin:{SITE}/bin:/usr/local/openmpi/bin",
        "LD_LIBRARY_PATH": f"{PREFIX}/lib64:/usr/local/openmpi/lib:{SITE}/ixformer",
        "PYTHONPATH": SITE,
    },
    visible_devices=("CUDA_VISIBLE_DEVICES",),
)
