"""AMD ROCm. driver_version is that of the amdgpu repository, and driver_toolkit_version is ROCm's."""

from __future__ import annotations

import json
from pathlib import Path

from ..base.records import Json
from . import kernel, pci, smi
from .base import Card, Component, Holder, Recipe, Repository, Tool, Vendor, Versions
from .job import Job

REPOSITORY = "https://repo.radeon.com"
PREFIX = Path("/opt/rocm")
TARGETS = {
    "gfx908": "738c 738e",
    "gfx90a": "7408 740c 740f",
    "gfx942": "74a0 74a1 74a5 74b5 74b9",
    "gfx950": "75a0 75a3",
    "gfx1100": "7448 744c",
}
TARGET_OF = {device: target for target, devices in TARGETS.items() for device in devices.split()}
QUERY = "--showid --showproductname --showbus --showdriverversion --showmeminfo vram --json"
TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
UBUNTU_TWIN = {"bookworm": "jammy", "trixie": "noble"}


def cards(tool: Tool) -> list[Card]:
    report = json.loads(tool(*QUERY.split()))
    # ROCm 6.1 changed the keys' case.
    entries: list[Json] = [
        {key.lower(): value for key, value in entry.items()}
        for name, entry in report.items()
        if name.startswith("card")
    ]
    # HIP counts cards in the order of their nodes, which need not be rocm-smi's.
    entries.sort(key=lambda entry: smi.number(entry.get("node id", "")) or 0)
    return [
        Card(
            index=index,
            bus_id=pci.bus_id(entry["pci bus"]),
            model=entry["card series"],
            memory_total_mib=int(entry["vram total memory (b)"]) >> 20,
            memory_used_mib=int(entry["vram total used memory (b)"]) >> 20,
            driver_version=report.get("system", {}).get("Driver version"),
            capability=TARGET_OF.get(entry.get("device id", "")[2:], entry.get("gfx version")),
        )
        for index, entry in enumerate(entries)
    ]


def cards_in_sysfs() -> list[Card]:
    """In the order of the kernel's nodes, as HIP counts them."""
    found: list[Card] = []
    for node in sorted(TOPOLOGY.glob("*"), key=lambda path: int(path.name)):
        facts = {key: int(value) for key, value in map(str.split, (node / "properties").read_text().splitlines())}
        if not facts["simd_count"]:
            continue
        # The partitions of a card have their numbers in place of the function.
        bus, slot = divmod(facts["location_id"] >> 3, 32)
        address = f"{facts.get('domain', 0):04x}:{bus:02x}:{slot:02x}.0"
        total, used = (int((pci.DEVICES / address / f"mem_info_vram_{name}").read_text()) for name in ("total", "used"))
        device, version = f"{facts['device_id']:04x}", kernel.loaded_field("amdgpu", "version")
        found.append(
            Card(len(found), address, f"1002:{device}", total >> 20, used >> 20, version, TARGET_OF.get(device))
        )
    return found


def holders(tool: Tool) -> list[Holder]:
    """Its rows say how many cards a process uses, and not which. With no process there is no JSON."""
    rows = json.loads("{" + (tool("--showpids", "--json").partition("{")[2] or "}")).get("system", {})
    return [Holder(None, int(key[3:]), row.split(",")[0]) for key, row in rows.items() if key[3:].isdigit()]


def versions(job: Job, tool: Tool) -> Versions:
    module, release = kernel.built(["amdgpu"], job.kernel), PREFIX / ".info/version"
    return {
        "driver": module.get("version", "in-tree") if module else None,
        "toolkit": release.read_text().strip().partition("-")[0] if release.exists() else None,
    }


def repositories(job: Job) -> tuple[Repository, ...]:
    system, base = job.system, job.repository or REPOSITORY
    key, suite = f"{base}/rocm/rocm.gpg.key", f"{UBUNTU_TWIN.get(system.codename, system.codename)} main"
    if system.family == "apt":
        driver, rocm = f"amdgpu/{job.version}/ubuntu", f"rocm/apt/{job.toolkit_version}"
    else:
        driver = f"amdgpu/{job.version}/el/{system.version}/main/x86_64"
        rocm = f"rocm/el{system.major}/{job.toolkit_version}/main"
    wanted = (("amdgpu", driver, job.version), ("rocm", rocm, job.toolkit_version))
    return tuple(Repository(name, f"{base}/{path}", key, suite) for name, path, version in wanted if version)


def recipe(job: Job) -> Recipe:
    extra_modules = (f"linux-modules-extra-{job.kernel}",) if job.system.name == "ubuntu" else ()
    driver = {"amdgpu-dkms": ""} if job.version else {}
    toolkit = {"rocm": ""} if job.toolkit_version else {}
    return Recipe(
        components=(
            Component("driver", job.version, version_on_disk=False, packages=driver, repository="amdgpu"),
            Component("toolkit", job.toolkit_version, packages=toolkit, repository="rocm"),
        ),
        build_packages=("gcc", "make", "dkms", *extra_modules),
        repositories=repositories(job),
        # Distributions ship older packages of the same names under higher version numbers.
        apt_pin=("*", "release o=repo.radeon.com"),
        held=("amdgpu-dkms*=*", "rocm=*", "rocm-core=*"),
        files={"/etc/ld.so.conf.d/inferfleet-rocm.conf": f"{PREFIX}/lib\n{PREFIX}/lib64\n"},
    )


VENDOR = Vendor(
    name="amd",
    title="AMD",
    # Display classes would also match the graphics of a CPU or of a management board.
    pci_ids=tuple(f"1002:{device}" for device in TARGET_OF),
    pci_classes=(("1002", "12"),),
    architectures=("x86_64",),
    builds_for_any_kernel=True,
    recipe=recipe,
    versions=versions,
    modules=("amdgpu",),
    reloadable=False,
    device_nodes=("kfd", "dri/renderD*"),
    groups=("render", "video"),
    tools=(f"{PREFIX}/bin/rocm-smi",),
    tool_component="toolkit",
    cards=cards,
    holders=holders,
    cards_without_tool=cards_in_sysfs,
    env={"PATH": f"{PREFIX}/bin", "ROCM_PATH": str(PREFIX)},
    stock_kernels=True,
    visible_devices=("HIP_VISIBLE_DEVICES",),
)
