"""The frames of a traceback: which package and file each is in, and whether a bundle patched it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypedDict

FRAME = re.compile(r'(?:File "?|"(?=[^\s,]))(?P<path>[^"]+?)"?, line (?P<line>\d+)(?:,? in (?P<function>[\w<>.]+))?')
STANDARD_LIBRARY = "Python"
# The first that fits gives the file, beginning with its package. A checkout has the package's name twice.
PACKAGE_PATHS = (
    re.compile(r".*-packages/(.+)"),
    re.compile(r".*/(transformers_modules/.+)"),
    re.compile(r"(?:.*/)?((?:vllm|vllm_(?!flash_attn)\w+|torch|transformers|triton)/.+)"),
)
PYTHONS_OWN = re.compile(r"<frozen |.*/lib(64)?/python3[\d.]*/")
Patched = Mapping[str, Sequence[str]]
"""The bundles of each patched file, by the end of its path."""


class Place(TypedDict):
    package: str | None
    file: str
    line: int | None
    function: str | None
    bundles: list[str]


def place_of(frame: bytes, patched: Patched) -> Place | None:
    match = FRAME.search(frame.decode())
    if match is None:
        return None
    path = match["path"]
    package, file = _split(path)
    bundles = next((list(bundles) for name, bundles in patched.items() if f"/{path}".endswith(f"/{name}")), [])
    line = int(match["line"][:9])
    return {"package": package, "file": file, "line": line, "function": match["function"], "bundles": bundles}


def places_of(frames: Sequence[bytes], message: str, patched: Patched) -> tuple[Place | None, Place | None]:
    """Where the error was raised, and the nearest file on the way there that is patched, or else the engine's."""
    places = [place for frame in reversed(frames) if (place := place_of(frame, patched))]
    raiser = places[0] if places else None
    # A library that does not load, or a module that lacks a name, has no frame.
    named: list[Place] = [
        {"package": name.partition("/")[0], "file": name, "line": None, "function": None, "bundles": list(bundles)}
        for name, bundles in patched.items()
        if f"/{name}" in message
    ]
    ours = [place for place in (*places[:1], *named, *places) if place["bundles"]]
    engines = [place for place in places if (place["package"] or "").startswith("vllm")]
    nearest = next(iter(ours + engines), None)
    return raiser, None if nearest is raiser else nearest


def is_import(outer: bytes, frame: bytes) -> bool:
    """Whether `frame` is the body of a module that `outer` imports, and not that of the main program."""
    return b"in <module>" in frame and b"runpy" not in outer


def in_words(place: Place) -> str:
    parts = [place["file"], *([f"line {place['line']}"] if place["line"] else [])]
    parts += [f"in {place['function']}"] if place["function"] else []
    package = f" (package {place['package']})" if place["package"] else ""
    bundles = f", patched by the bundle {' or '.join(place['bundles'])}" if place["bundles"] else ""
    return f"{', '.join(parts)}{package}{bundles}"


def _split(path: str) -> tuple[str | None, str]:
    if "-packages/" not in path and PYTHONS_OWN.match(path):
        return STANDARD_LIBRARY, path
    match = next(filter(None, (pattern.fullmatch(path) for pattern in PACKAGE_PATHS)), None)
    return (match[1].partition("/")[0].removesuffix(".py"), match[1]) if match else (None, path)
