"""What history.yml, logs.yml and prune.yml print, from each host's result."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime

from ...host.base.errors import InputError
from ...host.rollout.pruning import Pruned
from ...host.status.history import Event, History
from ...host.status.journal import Lines
from .wording import columns, printable, some_of

HEADINGS = ("TIME", "OUTCOME", "RELEASE", "ENGINE", "BUNDLES", "ROLLOUT", "OPERATOR")
NAMED_PATHS = 20


def history(hosts: Mapping[str, History], most: int) -> str:
    lines = []
    for host, found in hosts.items():
        events = found["events"][-most:]
        heading, *texts = columns([HEADINGS, *map(_cells, events)])
        lines += [f"{host}:", f"  {heading}".rstrip()] if events else [f"{host}: nothing yet"]
        for event, text in zip(events, texts, strict=True):
            lines += [f"  {text}".rstrip(), *([f"      {printable(event['note'])}"] if event["note"] else [])]
    return "\n".join(lines)


def _cells(event: Event) -> list[str]:
    release = [event["release"], event["engine"], ",".join(event["bundles"])]
    cells = [event["time"], event["outcome"], *release, event["rollout"], event["operator"]]
    return [printable(cell) or "-" for cell in cells]


def logs(hosts: Mapping[str, Lines], deployment: str | None, most: int) -> str:
    """By the hosts' own clocks."""
    known = sorted({name for found in hosts.values() for name in found["deployments"]})
    if deployment and deployment not in known:
        raise InputError(f"logs_deployment: these hosts have no {deployment}, only: {', '.join(known) or 'none'}.")
    merged = sorted(((host, line) for host in hosts for line in hosts[host]["lines"]), key=lambda one: one[1]["time"])
    texts = [
        f"{datetime.fromtimestamp(line['time'], UTC):%m-%d %H:%M:%S.%f}"[:-3]
        + f" {host} {line['deployment']} | {printable(line['text'])}"
        for host, line in merged[-most:]
    ]
    return "\n".join(texts) or "No line matches."


def pruned(places: Mapping[str, Pruned], dry: bool) -> str:
    lines = []
    for place, found in places.items():
        freed = f"{'would free' if dry else 'freed'} {found['bytes'] / 2**20:,.1f} MiB"
        paths = some_of(found["removed"], NAMED_PATHS, "\n  ")
        lines.append(f"{place}: {freed}\n  {paths}" if paths else f"{place}: nothing to free")
    return "\n".join(lines)
