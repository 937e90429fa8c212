"""The zipapp's commands: what a host does without a controller."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import Iterator

from .base.errors import FleetError, InputError


def guard(arguments: argparse.Namespace) -> list[str]:
    from .serve import keys, sharing, stamps
    from .serve.state import HostState

    release = HostState.load().installed_release()
    if release is None or arguments.deployment not in release.deployments:
        raise FleetError(f"{arguments.deployment} is not part of this host's release. Run site.yml.")
    secrets = keys.others(release.secrets[arguments.deployment])
    with sharing.turn(release, arguments.deployment):
        notes = release.runtime.guard(release.engine, arguments.deployment, secrets, release.arguments)
        release.wait_for_port(arguments.deployment)
        stamps.record_start(release, arguments.deployment, arguments.invocation, stamps.engine_drift(release))
    return notes


def watchdog(arguments: argparse.Namespace) -> Iterator[str]:
    from .serve.watchdog import patrol
    from .status import metrics

    looks = patrol()
    yield from (look.action for look in looks.values() if look.action)
    if arguments.metrics_folder:
        metrics.export(Path(arguments.metrics_folder), looks, arguments.drift_seconds)
    else:
        metrics.withdraw()


def remove(arguments: argparse.Namespace) -> list[str]:
    from .container.client import Client

    Client(arguments.program).remove(arguments.name)
    return []


def main() -> int:
    # These two run inside a container.
    if sys.argv[1:2] == ["supervise"]:
        from .container.first_process import main as supervise

        return supervise(sys.argv[2:])
    if sys.argv[1:] == ["call"]:
        from .container.inside import answer

        return answer()
    if sys.argv[1:2] == ["capture"]:
        from .patch.capture import main as capture

        return capture(sys.argv[2:])
    parser = argparse.ArgumentParser(prog="inferfleet.pyz", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")
    command = commands.add_parser("guard", help="check and repair the patched files before a unit starts")
    command.add_argument("deployment")
    command.add_argument("invocation", help="systemd's $INVOCATION_ID")
    command.set_defaults(work=guard)
    command = commands.add_parser("watchdog", help="restart servers that are frozen, and export the host's metrics")
    command.add_argument("--metrics-folder", help="the folder of node_exporter's textfile collector")
    command.add_argument("--drift-seconds", type=int, default=0, help="how long a look for drift is reused")
    command.set_defaults(work=watchdog)
    command = commands.add_parser("remove", help="remove a server's container that has outlived its unit")
    command.add_argument("program", choices=["docker", "podman"])
    command.add_argument("name")
    command.set_defaults(work=remove)
    commands.add_parser("capture", help="turn a hand-patched install into a bundle")
    arguments = parser.parse_args()
    os.umask(0o022)
    try:
        for note in arguments.work(arguments):
            print(note, flush=True)
    except (FleetError, OSError) as error:
        print(f"inferfleet {arguments.command}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0
