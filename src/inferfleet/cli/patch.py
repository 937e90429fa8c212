"""`inferfleet patch`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ..controller.bundle import pack as packing
from ..controller.bundle.delivery import compile_all, supplier
from ..host.base import layout
from ..host.patch import capture as capturing
from ..host.patch import commands, restore
from ..host.patch.request import PatchRequest, callers_scope
from ..host.patch.targets import with_stand_in
from ..host.vendors.detection import detect
from .output import finish, json_option

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _options(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_wheel_option = click.option(
    "--wheel",
    "wheels",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The vendor's wheel, whose files are the originals of a hand-patched install.",
)
_machine_options = _options(
    click.option("--python", metavar="PY", help="Take the installs on this interpreter's path, not the whole host's."),
    click.option("--search", metavar="DIR", multiple=True, help="A further folder to look for installs in."),
    click.option(
        "--state",
        type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
        default=commands.default_state,
        help=f"Where the originals are kept.  [default: {layout.PATCH_STATE}, or ~/.local/state/inferfleet/patch]",
    ),
    json_option,
)
_bundles_and_models = _options(
    click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=FOLDER),
    click.option(
        "--model",
        "models",
        metavar="DIR",
        multiple=True,
        type=click.Path(exists=True, resolve_path=True),
        help="The model for `head_sizes: model`.",
    ),
)
_bundle_options = _options(
    _bundles_and_models,
    click.option("--vendor", help="The vendor for a bundle's `requires`.  [default: detected from PCI]"),
    _wheel_option,
    _machine_options,
)


@click.group()
def patch() -> None:
    """Patch every install of vLLM on this machine, or none."""


@patch.command()
@click.option("--check", is_flag=True, help="Show the diff, and change nothing.")
@_bundle_options
def apply(check: bool, state: Path, as_json: bool, **inputs: Any) -> None:
    """Make the installs their originals plus these bundles, in order."""
    finish(lambda: commands.apply(state, *_request(**inputs), check), commands.in_words, as_json)


@patch.command()
@_bundle_options
def verify(state: Path, as_json: bool, **inputs: Any) -> None:
    """Name whatever is not as `apply` with these bundles would leave it."""
    finish(lambda: commands.verify(state, *_request(**inputs)), commands.in_words, as_json)


@patch.command()
@_machine_options
def revert(python: str | None, search: tuple[str, ...], state: Path, as_json: bool) -> None:
    """Restore the originals in every install that the state folder knows."""
    finish(lambda: restore.revert(state), commands.in_words, as_json)


@patch.command()
@_bundles_and_models
@click.option(
    "--output",
    required=True,
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.",
)
@json_option
def pack(bundles: tuple[Path, ...], models: tuple[str, ...], output: Path, as_json: bool) -> None:
    """Write these bundles as one file, which a Dockerfile runs with `python3 FILE apply`."""
    finish(
        lambda: packing.pack(bundles, list(map(Path, models)), output),
        lambda result: [f"Wrote {result['file']} (sha256 {result['sha256']})."],
        as_json,
    )


@patch.command()
@click.argument("folder", metavar="NEW_BUNDLE", type=click.Path(path_type=Path))
@click.option("--package", "packages", multiple=True, help=f"Instead of {', '.join(capturing.USUAL_PACKAGES)}.")
@_wheel_option
@_machine_options
def capture(
    folder: Path,
    packages: tuple[str, ...],
    wheels: tuple[Path, ...],
    python: str | None,
    search: tuple[str, ...],
    state: Path,
    as_json: bool,
) -> None:
    """Write the files that differ from an install's RECORD as a new bundle."""
    finish(
        lambda: capturing.capture(folder, callers_scope(python, search), packages, wheels),
        lambda result: [*result["notes"], capturing.conclusion(result)],
        as_json,
    )


def _request(
    bundles: tuple[Path, ...],
    models: tuple[str, ...],
    vendor: str | None,
    wheels: tuple[Path, ...],
    python: str | None,
    search: tuple[str, ...],
) -> tuple[PatchRequest, commands.Supplier]:
    compiled, blobs = compile_all(bundles, wheels)
    if not vendor and any(bundle["requires"]["vendor"] for bundle in compiled["bundles"]):
        vendor = detect(None, [])[0].name
    rest: PatchRequest = {"vendor": vendor, "models": list(models)}
    return {**compiled, **with_stand_in(callers_scope(python, search)), **rest}, supplier(lambda: blobs)
