"""`inferfleet patch`."""

from __future__ import annotations

import difflib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import click

from ..controller.bundle.blobs import Blobs
from ..controller.bundle.delivery import compile_all, deliver
from ..host.base import layout
from ..host.patch import capture as capturing
from ..host.patch import operations, restore
from ..host.patch.request import PatchRequest, callers_scope
from ..host.patch.session import PatchResult
from ..host.patch.targets import with_stand_in
from ..host.vendors.detection import detect
from .output import finish, json_option

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _default_state() -> Path:
    if os.geteuid() == 0:
        return layout.PATCH_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "inferfleet/patch")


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
        default=_default_state,
        help=f"Where the originals are kept.  [default: {layout.PATCH_STATE}, or ~/.local/state/inferfleet/patch]",
    ),
    json_option,
)
_bundle_options = _options(
    click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=FOLDER),
    click.option(
        "--model",
        "models",
        metavar="DIR",
        multiple=True,
        type=click.Path(exists=True, resolve_path=True),
        help="The model for `head_sizes: model`.",
    ),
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

    def work() -> PatchResult:
        request, blobs = _request(**inputs)
        staged = deliver(
            request, lambda *sent: operations.stage(state, *sent, check=check, diff=check), lambda: blobs, dry=check
        )
        request = staged.pop("request")
        if check:
            return {**staged, "check": True}
        result = deliver(request, lambda *sent: operations.switch(state, *sent), lambda: blobs)
        del result["request"]
        return {**result, "notes": list(dict.fromkeys(staged["notes"] + result["notes"]))}

    finish(work, _in_words, as_json)


@patch.command()
@_bundle_options
def verify(state: Path, as_json: bool, **inputs: Any) -> None:
    """Name whatever is not as `apply` with these bundles would leave it."""

    def work() -> PatchResult:
        request, blobs = _request(**inputs)
        result = deliver(request, lambda *sent: operations.verify(state, *sent), lambda: blobs, dry=True)
        del result["request"]
        return result

    finish(work, _in_words, as_json)


@patch.command()
@_machine_options
def revert(python: str | None, search: tuple[str, ...], state: Path, as_json: bool) -> None:
    """Restore the originals in every install that the state folder knows."""
    finish(lambda: restore.revert(state), _in_words, as_json)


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
) -> tuple[PatchRequest, Blobs]:
    compiled, blobs = compile_all(bundles, wheels)
    if not vendor and any(bundle["requires"]["vendor"] for bundle in compiled["bundles"]):
        vendor = detect(None, [])[0].name
    rest: PatchRequest = {"vendor": vendor, "models": list(models)}
    return {**compiled, **with_stand_in(callers_scope(python, search)), **rest}, blobs


def _in_words(result: PatchResult) -> Iterator[str]:
    diffs = result.get("diff")
    for diff in diffs if isinstance(diffs, list) else ():
        before, after = diff["before"].splitlines(), diff["after"].splitlines()
        yield from difflib.unified_diff(before, after, diff["before_header"], diff["after_header"], lineterm="")
    for install in result.get("installs", ()):
        served = ", taken as the service's" if install["served"] else ""
        yield f"install: {install['path']} ({install['version'] or 'unknown version'}{served})"
    yield from (f"{change['action']}: {change['path']}" for change in result.get("changes", ()))
    yield from (f"note: {note}" for note in result["notes"])
    yield from (f"{found['kind']}: {found['subject']}: {found['cause']}" for found in result.get("findings", ()))
    if "changes" in result:
        yield f"{'Would change' if result.get('check') else 'Changed'} {len(result['changes'])} paths."
    elif not result["findings"]:
        yield "Every install is as the bundles make it."
