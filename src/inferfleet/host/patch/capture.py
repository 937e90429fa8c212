"""Turning a hand-patched install into a bundle. It needs nothing from the controller."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Sequence, TypedDict

from ..base.errors import FleetError, InputError
from ..base.files import make_directory
from ..base.records import from_stored
from ..sandbox.scope import Scope, Service
from .discovery import Install, find_installs
from .manifest import compare, shipped_files, wheel_record
from .request import ENGINE, Where, callers_scope

USUAL_PACKAGES = (ENGINE, "transformers", "torch")


class Captured(TypedDict):
    changed: bool
    bundle: str
    steps: list[dict[str, str]]
    """As bundle.yml has them."""
    notes: list[str]


def capture(folder: Path, where: Where, packages: Sequence[str] = (), wheels: Sequence[Path] = ()) -> Captured:
    """Write the bundle that turns the vendor's files into those of the installs that `where` leads to."""
    if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Name a new folder for the bundle.")
    records = [wheel_record(wheel)[1] for wheel in wheels]
    steps: list[dict[str, str]] = []
    sources, versions, notes = {}, {}, []
    for install in _choose(where, packages):
        offered = (shipped_files(record, install.package, install.path) for record in [*records, install.record])
        shipped = next(filter(None, offered), None)
        if shipped is None:
            problem = f"{install.path} has no RECORD to compare it with. Give the vendor's wheel with --wheel"
            if install.package in (packages or [ENGINE]):
                raise FleetError(f"{problem}.")
            notes.append(problem)
            continue
        differences = compare(install.path, shipped)
        links = (path for path in sorted(install.path.rglob("*")) if path.is_symlink() and not path.is_file())
        notes += [f"{link} is a link to {os.readlink(link)}, and is not captured." for link in links]
        for path in sorted([*differences.edited, *differences.added, *differences.missing]):
            target = f"{install.package}/{path.relative_to(install.path)}"
            if path.is_file():
                steps.append({"library" if path.suffix == ".so" else "copy": f"files/{target}", "to": target})
                sources[f"files/{target}"] = path
            elif path in shipped:
                steps.append({"remove": target})
            if install.version:
                versions[install.package] = f"=={install.version}"
    if not steps:
        raise FleetError(" ".join(["no file differs from its RECORD, so there is nothing to capture.", *notes]))
    _write(folder, versions, steps, sources)
    return {"changed": True, "bundle": str(folder), "steps": steps, "notes": notes}


def main(arguments: Sequence[str]) -> int:
    """`inferfleet patch capture`, for the zipapp on a host."""
    parser = argparse.ArgumentParser(prog="capture", description=capture.__doc__)
    parser.add_argument("folder", metavar="NEW_BUNDLE", type=Path)
    parser.add_argument("--python", metavar="PY", help="the interpreter whose installs to capture")
    parser.add_argument("--search", metavar="DIR", action="append", default=[], help="a further folder to look in")
    parser.add_argument("--package", action="append", default=[], help=f"instead of {', '.join(USUAL_PACKAGES)}")
    parser.add_argument("--wheel", type=Path, action="append", default=[], help="compare with this wheel's RECORD")
    parser.add_argument("--state", metavar="DIR", help="accepted like in the other patch commands; not read")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    try:
        result = capture(options.folder, callers_scope(options.python, options.search), options.package, options.wheel)
    except (FleetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    print(json.dumps(result) if options.json else "\n".join([*result["notes"], conclusion(result)]))
    return 0


def conclusion(result: Captured) -> str:
    count = len(result["steps"])
    return f"Captured {count} file{'' if count == 1 else 's'} in {result['bundle']}."


def _choose(where: Where, packages: Sequence[str]) -> list[Install]:
    """The install of each package that the interpreter loads, or else the only one."""
    services = [from_stored(Service, service) for service in where["services"]]
    scope = Scope(services, where["search"], [], where["whole_host"])
    installs = find_installs(packages or USUAL_PACKAGES, scope)
    chosen = []
    for package in packages or USUAL_PACKAGES:
        found = [install for install in installs if install.package == package]
        wanted = package in (packages or [ENGINE])
        if found and (found[0].services or len(found) == 1):
            chosen.append(found[0])
        elif wanted:
            problem = f"several installs ({', '.join(str(one.path) for one in found)})" if found else "no install"
            raise FleetError(f"found {problem} of {package}. Name the interpreter that loads it with --python.")
    return chosen


def _write(folder: Path, versions: dict[str, str], steps: list[dict[str, str]], sources: dict[str, Path]) -> None:
    # JSON is YAML, so every name stays text without a YAML library.
    lines = ["description: Captured from a hand-patched install", f"requires: {json.dumps({'packages': versions})}"]
    lines += ["steps:", *(f"  - {json.dumps(step, ensure_ascii=False)}" for step in steps), ""]
    make_directory(folder.absolute().parent)
    with tempfile.TemporaryDirectory(dir=folder.absolute().parent, prefix=".inferfleet-") as scratch:
        draft = Path(scratch, "bundle")
        make_directory(draft)
        for name, source in sources.items():
            make_directory((draft / name).parent)
            shutil.copy(source, draft / name)
        (draft / "bundle.yml").write_bytes("\n".join(lines).encode(errors="surrogateescape"))
        draft.rename(folder.absolute())
