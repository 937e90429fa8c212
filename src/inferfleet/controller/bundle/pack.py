"""Bundles and the patch engine as one file, for the build of an image."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ...host.base.errors import FleetError, InputError
from ...host.base.files import sha256_file
from ...host.model.config import head_size
from ...host.patch.packed import CONTENTS, Contents
from ...host.patch.request import PatchRequest, Request
from ...host.patch.shapes import Bundle
from ..base import zipapp
from .delivery import compile_all

FIRST_LINE = b"#!/usr/bin/env python3\n"
ENTRY = """\
import os, sys
if sys.version_info < (3, 8):
    sys.exit("error: this file needs Python 3.8 or later, and %s is older." % sys.executable)
from inferfleet.host.patch.packed import main
sys.exit(main(os.path.dirname(__file__)))
"""


class Packed(TypedDict):
    file: str
    sha256: str


def pack(folders: Sequence[Path], models: Sequence[Path], output: Path) -> Packed:
    """The same bundles give the same bytes."""
    for folder in folders:
        if output.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{output} is in the bundle {folder}, and would be packed with it. Write it elsewhere.")
    compiled, blobs = compile_all(folders, ())
    _settle_head_sizes(compiled["bundles"], models)
    request: PatchRequest = {"bundles": compiled["bundles"], "vendor": _vendor(compiled["bundles"])}
    contents: Contents = {"request": request, "blobs": {}}
    draft = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        with draft.open("wb") as stream:
            stream.write(FIRST_LINE)
            # Ahead of the archive, since Python before 3.13 runs none of over 2 GB.
            for digest in sorted(Request(compiled["bundles"]).blobs()):
                start = stream.tell()
                blobs.copy(digest, stream)
                contents["blobs"][digest] = (start, stream.tell() - start)
            # Not compressed, because two builds of zlib may give different bytes.
            stream.write(zipapp.build(ENTRY, {CONTENTS: json.dumps(contents).encode()}, zipfile.ZIP_STORED))
        draft.chmod(0o755)
        draft.replace(output)
    except OSError as error:
        raise FleetError(f"cannot write {output}: {error.strerror}. Check its folder and the free space.") from error
    finally:
        draft.unlink(missing_ok=True)
    return {"file": str(output), "sha256": sha256_file(output)}


def _settle_head_sizes(bundles: Sequence[Bundle], models: Sequence[Path]) -> None:
    """An image is built without its model."""
    for step in (step for bundle in bundles for step in bundle["steps"]):
        if step["kind"] == "head_sizes" and step["sizes"] == "model":
            if not models:
                raise InputError(f"{step['label']}: there is no model to read the head size from. Give --model.")
            step["sizes"] = sorted(set(map(head_size, models)))


def _vendor(bundles: Sequence[Bundle]) -> str | None:
    """An image is built without cards, so it is taken to be for the vendor that the bundles require."""
    vendors = {vendor: bundle["name"] for bundle in bundles if (vendor := bundle["requires"]["vendor"])}
    if len(vendors) > 1:
        claims = " and ".join(f"{name} requires {vendor}" for vendor, name in vendors.items())
        raise InputError(f"{claims}. Pack each vendor's bundles in a file of their own.")
    return next(iter(vendors), None)
