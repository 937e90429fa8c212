"""The program in the file that `inferfleet patch pack` writes."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import re
import signal
import sys
import zipfile
from pathlib import Path
from typing import Sequence, TypedDict, cast

from ..base import layout
from ..base.errors import FleetError, InputError
from ..base.python_paths import real
from ..sandbox.content import copy_exactly
from ..sandbox.scope import Scope, Service, StoredService
from . import commands, discovery, resolution, restore, versions
from .preflight import FailedTrial
from .request import ENGINE, PatchRequest, Where, callers_scope
from .session import PatchResult
from .targets import with_stand_in

CONTENTS = "contents.json"
# These differ from one step of a build to the next, which would make each a new request.
_PASSING = ("HOSTNAME", "PWD", "OLDPWD", "SHLVL", "TERM", "_")
_LOGIN = re.compile(r"://[^/\s]*@")
_NO_SERVICE = "this Python loads none of the installs, so the bundles' checks were not made. Name one with --python"


class Contents(TypedDict):
    request: PatchRequest
    blobs: dict[str, tuple[int, int]]
    """Where each begins in the file, and its size."""


def main(file: str) -> int:
    with zipfile.ZipFile(file) as archive:
        contents: Contents = json.loads(archive.read(CONTENTS))
    options = _parser(contents).parse_args()
    os.umask(0o022)
    # A cancelled build must put the files back, as after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = _run(Path(file), contents, options)
    except (FleetError, OSError, KeyboardInterrupt) as error:
        message = str(error) or "interrupted"
        if isinstance(error, FailedTrial):
            message += "\nIf that needs a card or its driver, skip the trials (--skip-trials)."
        if options.json:
            print(json.dumps({"error": message}))
        print(f"error: {message}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    for line in [json.dumps(result, indent=2)] if options.json else commands.in_words(result):
        sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
    return 1 if result.get("findings") else 0


def _parser(contents: Contents) -> argparse.ArgumentParser:
    names = ", ".join(bundle["name"] for bundle in contents["request"]["bundles"])
    parser = argparse.ArgumentParser(
        description=f"Patch every install of vLLM in an image, or none. The bundles are: {names.replace('%', '%%')}."
    )
    # A later step of a build may run as another user, who must not be told that nothing was applied.
    state = layout.PATCH_STATE if os.path.lexists(layout.PATCH_STATE) else commands.default_state()
    parser.add_argument("command", choices=["apply", "verify", "revert"])
    parser.add_argument("--python", metavar="PY", help="take the installs on this interpreter's path, not all")
    parser.add_argument("--search", metavar="DIR", action="append", default=[], help="a further folder to look in")
    parser.add_argument("--state", metavar="DIR", type=real, default=state, help="for the originals (%(default)s)")
    parser.add_argument("--skip-trials", action="store_true", help="load no library and make no check: no card is here")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _run(file: Path, contents: Contents, options: argparse.Namespace) -> PatchResult:
    if options.command == "revert":
        return restore.revert(options.state)

    def pack(digests: Sequence[str], archive: Path) -> None:
        with file.open("rb") as source, zipfile.ZipFile(archive, "w") as packed:
            for digest in digests:
                start, size = contents["blobs"][digest]
                source.seek(start)
                with packed.open(digest, "w", force_zip64=True) as target:
                    copy_exactly(source, target, size)

    where = _where(options.python, options.search)
    how: PatchRequest = {"in_place": True, "trials": not options.skip_trials}
    request: PatchRequest = {**contents["request"], **where, **how}
    command = commands.apply if options.command == "apply" else commands.verify
    result = command(options.state, request, commands.Supplier(pack, versions.in_range))
    if not where["services"] and any(bundle["checks"] for bundle in request["bundles"]):
        result["notes"].append(_NO_SERVICE)
    return result


def _where(python: str | None, search: Sequence[str]) -> Where:
    """Without `python`: the whole image, served by this interpreter if it loads vllm, or else by the only install's."""
    where = callers_scope(python or _own_python(), search)
    # The environment is recorded, and so stays in the image.
    public = discovery.without_secrets(where["services"][0]["env"])
    env = {name: value for name, value in public.items() if name not in _PASSING and not _LOGIN.search(value)}
    services = [Service(where["services"][0]["python"], env, "/")]
    if not python and not resolution.describe(services[0], [ENGINE]).origins[ENGINE]:
        installs = discovery.find_installs([ENGINE], Scope([], where["search"], homes=True))
        services = [discovery.service_for(install, Scope(services)) for install in installs if len(installs) == 1]
    stored = [cast(StoredService, dataclasses.asdict(service)) for service in services]
    where = {**where, "services": stored, "whole_host": not python}
    return with_stand_in(where) if python else where


def _own_python() -> str:
    """Under one name, since a script's effect is cached by it."""
    usual = Path(sys.executable).with_name("python3")
    return str(usual) if real(usual) == real(sys.executable) else sys.executable
