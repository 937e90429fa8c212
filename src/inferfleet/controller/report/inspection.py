"""An inspection, as a few lines for each host and as one file for all."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from ...host.base.secrets import masked
from ...host.status.inspection import Inspection

FORMAT = 1


def completed(found: Inspection, obstacles: list[str], lacks_python: Mapping[str, str]) -> Inspection:
    """With what only the controller knows."""
    found = {**found, "obstacles": list(dict.fromkeys([*found["obstacles"], *map(masked, obstacles)]))}
    if lacks_python:
        name, _, version = lacks_python["system"].partition(" ")
        found.setdefault("system", {"name": name, "version": version, "architecture": lacks_python["machine"]})
        found["python"] = f"{lacks_python['own'].removeprefix('Python ') or 'none'}, so site.yml would bring its own"
    return found


def describe(found: Inspection) -> str:
    system, cards = (
        found["system"],
        Counter((card["model"], card["memory_total_mib"]) for card in found.get("cards", ())),
    )
    rows = {
        "Python": [found["python"]],
        "Cards": [f"{count} x {model}{f', {mib} MiB' if mib else ''}" for (model, mib), count in cards.items()],
        "Driver": [
            f"{found['vendor']} {part} {version or 'absent'}" for part, version in found.get("versions", {}).items()
        ],
        "Containers": found.get("runtimes", []),
        "Installs": [
            f"vllm {one['version'] or 'without metadata'} in {one['path']}" for one in found.get("installs", ())
        ],
        "Servers": [
            f"{one['name']} on port {one['port']} ({', '.join(one['models'])})" for one in found.get("servers", ())
        ],
    }
    if not cards and found.get("vendor", "cpu") != "cpu":
        rows["Cards"] = [f"none that the {found['vendor']} driver lists"]
    lines = [" ".join(filter(None, map(system.get, ("name", "version", "architecture", "kernel"))))]
    lines += [
        f"{title}: {'; '.join(items) or ('none' if 'pci' in found else 'not seen')}" for title, items in rows.items()
    ]
    lines += [f"Note: {note}" for note in found["notes"]]
    lines += [f"Stops site.yml: {cause}" for cause in found["obstacles"]] or ["Nothing was found that stops site.yml."]
    return "\n  ".join(lines)


def file_text(results: Mapping[str, Mapping[str, Any]]) -> str:
    """`results` has each host's result of the action, which may have failed."""
    hosts = {host: one.get("inspection") or {"error": masked(str(one.get("msg")))} for host, one in results.items()}
    return (
        json.dumps(
            {"format": FORMAT, "inferfleet": metadata.version("inferfleet"), "hosts": hosts},
            indent=1,
            ensure_ascii=False,
        )
        + "\n"
    )
