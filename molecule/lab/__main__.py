"""The `molecule/lab/lab` command."""

import os
import signal
import sys
from pathlib import Path

import click
from ansible.errors import AnsibleError

from . import containers, hosts, image, pythons, scenarios
from .system import LabError

INVENTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def lab() -> None:
    """Containers with systemd and sshd for the hosts of an inventory folder. See docs/development.md."""


@lab.command()
@click.argument("inventory", type=INVENTORY)
def up(inventory: Path) -> None:
    """Start the inventory's hosts."""
    containers.Lab(inventory).up(hosts.declared(inventory))


@lab.command()
@click.argument("inventory", type=click.Path(path_type=Path))
def down(inventory: Path) -> None:
    """Remove the inventory's hosts, with all that is on them."""
    containers.Lab(inventory).down()


@lab.command()
@click.argument("inventories", type=INVENTORY, nargs=-1)
def cache(inventories: tuple[Path, ...]) -> None:
    """Fetch and build all that these inventories need, and start nothing."""
    image.image()
    for inventory in inventories:
        containers.supplies(hosts.declared(inventory))


@lab.command()
@click.argument("names", nargs=-1)
def test(names: tuple[str, ...]) -> None:
    """Run molecule scenarios on fresh hosts, and remove those however the run ends."""
    for name in names:
        scenarios.run(name)


@lab.command("python38")
def print_python38() -> None:
    """Print the path of a Python 3.8 that has pytest and hypothesis."""
    click.echo(pythons.test_environment() / "bin/python")


if __name__ == "__main__":
    os.umask(0o022)
    # As an exception, so that a lab that was starting is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        lab(prog_name="lab")
    except (AnsibleError, LabError) as error:
        sys.exit(f"lab: {error}")
