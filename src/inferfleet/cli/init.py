"""`inferfleet init`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from .. import __version__
from ..controller.inventory import fleet_folder
from .output import finish, json_option


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@json_option
def init(folder: Path, as_json: bool) -> None:
    """Make DIR a fleet's folder, in which ansible-playbook runs this inferfleet.

    It overwrites none of your files. Run it again in a fresh clone of DIR, or when the venv is new.
    """

    def in_words(result: fleet_folder.SetUp) -> Iterator[str]:
        yield from (f"created {folder / name}" for name in result["created"])
        yield f"Linked {folder} to inferfleet {__version__}."
        if result["kept"]:
            yield f"Kept as they are: {', '.join(result['kept'])}"
        yield from result["findings"]
        if "inventory/hosts.yml" in result["created"]:
            yield "Next, in that folder: edit inventory/, and run `ansible-playbook site.yml --check --diff`."
            yield f"The manual starts at {folder / fleet_folder.LINKS}/docs/quickstart.md."

    finish(lambda: fleet_folder.set_up(folder), in_words, as_json)
