"""What the tools that are modelled on nvidia-smi share."""

from __future__ import annotations

import contextlib
import re
from typing import Callable

from ..base.errors import FleetError
from . import kernel
from .base import Card, Holder, Tool, Versions
from .job import Job
from .pci import bus_id

PROCESS_ROW = re.compile(
    r"^\| +(?P<card>\d+) +(?:\S+ +\S+ +)?(?P<pid>\d+) +(?:[CGM](?:\+[CGM])* +)?"
    r"(?P<name>\S.*?) +(?:\d+(?:MiB)?|N/A) +\|",
    re.MULTILINE,
)


def rows_as_cards(row: re.Pattern[str], table: str, capability: Callable[[str], str | None]) -> list[Card]:
    """`capability` gets the card's model."""
    return [
        Card(
            index=int(found["index"]),
            bus_id=bus_id(found["bus"]),
            model=found["model"],
            memory_total_mib=number(found["total"]),
            memory_used_mib=number(found["used"]),
            driver_version=labelled("Driver Version", table),
            capability=capability(found["model"]),
        )
        for found in row.finditer(table)
    ]


def table_holders(tool: Tool) -> list[Holder]:
    return rows_as_holders(PROCESS_ROW, tool())


def rows_as_holders(row: re.Pattern[str], text: str) -> list[Holder]:
    """From the table under the heading `Process`."""
    rows = row.finditer(text.partition("Process")[2])
    return [Holder(int(found["card"]), int(found["pid"]), found["name"]) for found in rows]


def running_versions(job: Job, module: str, read: Callable[[], Versions]) -> Versions:
    """Where no file is known to hold a version, it is known only while the installed module is the loaded one."""
    module = job.module or module
    on_disk = kernel.built([module], job.kernel)
    if kernel.loaded(module) and (on_disk is None or not kernel.differs(module, on_disk)):
        # A broken tool must not stand in the way of an upgrade. The health check reports it.
        with contextlib.suppress(FleetError):
            return read()
    return {}


def labelled(label: str, text: str) -> str | None:
    """The word after `label:`."""
    match = re.search(rf"{label} *: *(\S+)", text)
    return match[1] if match else None


def number(text: str) -> int | None:
    """The number in `81559 MiB`, and None for `[N/A]`."""
    match = re.match(r"\s*(\d+)", text)
    return int(match[1]) if match else None
