"""Recognising another machine's paths in a patch set, to tell its user what `written_for` should say."""

from __future__ import annotations

import glob
import json
import os
import re
from pathlib import Path, PurePosixPath
from typing import Collection, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ..base.python_paths import SITE_NAMES, children, real
from ..sandbox.content import File, is_under

_TEXT_ENDINGS = (".sh", ".bash", ".py", ".patch", ".diff")
_ANY_PYTHON = r"/python[\d.]*\*"
_PATH = re.compile(r"(?:(?<=:-)|(?<![\w.+@/})\]*?~-])(?<![})\w][\"']))" + rf"(?:{_ANY_PYTHON}|/[\w.+@-]+)+")
_HEADER = re.compile(r"^(?:---|\+\+\+) (?:[ab]/)?(?=\w)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_ASSIGNMENT = re.compile(r"""\b(\w+)=["']?(?:\$\{\w+:?-)?((?:/[\w.+@-]+)+)""")
_PATH_MAX = 4096
_NO_CHECKOUT = re.compile(r"/(dev|etc|proc|run|sys|tmp|var)/|.*/(\.|s?bin/)")
_NO_FOLDER = re.compile(r"(?:\b(?:cd|pushd): (?:can't cd to )?|change to (?:directory )?'?)((?:/[\w.+@-]+)+)")


class Seen(NamedTuple):
    folder: str
    """The site directory or checkout."""
    is_sure: bool
    """Otherwise it could be any folder, and counts only if the script did nothing."""


def advice(folder: str, written_for: Sequence[str] = ()) -> str:
    # Any version does for a pattern.
    folder = re.sub(_ANY_PYTHON, "/python3.12", folder)
    kept = [one for one in written_for if os.path.commonpath([one, folder]) not in (one, folder)]
    value = json.dumps([*kept, folder], ensure_ascii=False) if kept else folder
    return f"If the patch set was written for {folder}, put this line in its bundle.yml:\n  written_for: {value}"


def site_in(path: str) -> str | None:
    parts = PurePosixPath("/", path).parts
    ends = [index for index, name in enumerate(parts, 1) if name in SITE_NAMES]
    return str(PurePosixPath(*parts[: ends[-1]])) if ends else None


def in_diff(targets: Iterable[str], package: str) -> str | None:
    """The folder above `package` in a diff's paths, if they don't start with it."""
    for target in targets:
        above, found, _ = f"/{target}".rpartition(f"/{package}/")
        if site_in(target) or (found and above and not target.startswith(f"{package}/")):
            return site_in(target) or above
    return None


def in_script(
    script: str, files: Mapping[str, File], output: str, packages: Mapping[str, Path], shown: Collection[Path]
) -> Seen | None:
    """The likeliest folder in which a script looked for `packages` in vain. Those in `shown` had them."""

    def is_shown(seen: Seen) -> bool:
        places = [real(place) for place in (seen.folder, *glob.glob(seen.folder))]
        return any(folder.match(seen.folder) or is_under(place, folder) for place in places for folder in shown)

    # A traceback names other packages' files, in site directories that are there.
    said = [*_folders(output, packages), *(Seen(name, False) for name in _NO_FOLDER.findall(output))]
    said = [seen for seen in said if not children(Path(seen.folder))]
    spelled = [seen for text in _texts(script, files) for seen in _folders(text, packages)]
    # A script that tries several places needs only one of them.
    if any(seen.is_sure and is_shown(seen) for seen in spelled):
        spelled = []
    spelled = [seen for seen in spelled if seen.is_sure or not os.path.isdir(seen.folder)]
    absent = [seen for seen in (*said, *spelled) if not is_shown(seen)]
    return max(absent, key=lambda seen: seen.is_sure, default=None)


def _texts(script: str, files: Mapping[str, File]) -> Iterator[str]:
    """The script's code, and that of the scripts and diffs that it names."""
    own = _COMMENT.sub("", files[script].read().decode(errors="replace"))
    yield _expanded(own)
    for name, file in files.items():
        path = PurePosixPath(name)
        is_named = (
            path.name in own or f"*{path.suffix}" in own or re.search(rf"\b(import|from) {re.escape(path.stem)}\b", own)
        )
        if name != script and name.endswith(_TEXT_ENDINGS) and is_named:
            text = file.read().decode(errors="replace")
            if path.suffix in (".patch", ".diff"):
                text = "\n".join(_HEADER.sub("/", line) for line in text.splitlines() if line[:4] in ("--- ", "+++ "))
            yield _expanded(_COMMENT.sub("", text))


def _expanded(text: str) -> str:
    """With the shell variables that are set to a path, or have one for their default, put in."""
    values: dict[str, str] = {}
    lines = []
    for line in text.splitlines():
        lines.append(_VARIABLE.sub(lambda match: values.get(match[1] or match[2], match[0]), line))
        values.update({name: value for name, value in _ASSIGNMENT.findall(lines[-1]) if len(value) < _PATH_MAX})
    return "\n".join(lines)


def _folders(text: str, packages: Mapping[str, Path]) -> Iterator[Seen]:
    for path in _PATH.findall(text):
        if site := site_in(path):
            yield Seen(site, True)
            continue
        for name, root in packages.items():
            above, found, inner = f"{path}/".rpartition(f"/{name}/")
            if found and above and inner and os.path.exists(root / inner) and "." in inner:
                yield Seen(above, True)
            elif found and not inner and not _NO_CHECKOUT.match(path):
                # A checkout is often named after its package.
                yield Seen(above if above.endswith(f"/{name}") else path, False)
