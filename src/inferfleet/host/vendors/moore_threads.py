"""Moore Threads: the driver from its package file, and the MUSA toolkit."""

from __future__ import annotations

import re
from pathlib import Path

from . import smi
from .base import Card, Component, ContainerNeeds, Holder, Recipe, Tool, Vendor, Versions, linked_version
from .job import Job

PREFIX = Path("/usr/local/musa")
CAPABILITIES = {"MTT S4000": "2.2", "MTT S5000": "3.1"}
CARD_ROW = re.compile(
    r"^(?P<index>\d+) +(?P<model>[^|]+?) *\|(?P<bus>\w+:\w+:\w+\.\w) *\|.* (?P<used>\d+)MiB\((?P<total>\d+)MiB\)",
    re.MULTILINE,
)
PROCESS_ROW = re.compile(r"^(?P<card>\d+) +(?P<pid>\d+) +(?P<name>\S.*?) +\d+MiB", re.MULTILINE)


def cards(tool: Tool) -> list[Card]:
    return smi.rows_as_cards(CARD_ROW, tool(), CAPABILITIES.get)


def holders(tool: Tool) -> list[Holder]:
    return smi.rows_as_holders(PROCESS_ROW, tool())


def versions(job: Job, tool: Tool) -> Versions:
    running = smi.running_versions(job, "mtgpu", lambda: {"driver": smi.labelled("Driver Version", tool())})
    return {**running, "toolkit": linked_version(PREFIX)}


def recipe(job: Job) -> Recipe:
    # The toolkit's folder and package are named for major and minor only.
    release = (job.toolkit_version or "").split(".")[:2]
    # The vendor's repository is unsigned, so the package comes only from a source that the site has added.
    packages = {"-".join(["musa-toolkit", *release]): ""} if job.toolkit_version and job.system.family == "apt" else {}
    return Recipe(
        components=(
            Component("driver", job.version),
            Component("toolkit", ".".join(release) or None, packages=packages),
        ),
        build_packages=("gcc", "make", "dkms"),
        held=("musa=*", "musa-toolkit*"),
    )


VENDOR = Vendor(
    name="moore_threads",
    title="Moore Threads",
    pci_ids=tuple(f"1ed5:{device}" for device in ("0222", "0323", "0327", "0328", "0400")),
    # The cards' sound functions have the same vendor id.
    pci_classes=(("1ed5", "03"), ("1ed5", "12"), ("1ed5", "0b40")),
    installers=("driver", "toolkit"),
    recipe=recipe,
    versions=versions,
    modules=("mtgpu",),
    device_nodes=("mtgpu.[0-9]*",),
    groups=("render", "video"),
    # Only this runtime puts the driver's libraries into a container.
    container=ContainerNeeds(runtime="mthreads", runtime_variable="MTHREADS_VISIBLE_DEVICES"),
    tools=("/usr/bin/mthreads-gmi", "/usr/local/bin/mthreads-gmi"),
    cards=cards,
    holders=holders,
    prefixes=("/vllm-workspace",),
    env={"MUSA_HOME": str(PREFIX), "PATH": f"{PREFIX}/bin", "LD_LIBRARY_PATH": f"{PREFIX}/lib:{PREFIX}/mudnn/lib"},
    visible_devices=("MUSA_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"),
    torch_device="musa",
    torch_plugin="torch_musa",
)
