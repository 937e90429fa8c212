"""The entries of engine_packages, and the steps that they compile to."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from pydantic import ConfigDict, Discriminator, Field, Tag

from ...host.base.errors import InputError
from ...host.engine.steps import EngineStep, GitStep, InstallerStep, PackagesStep, SourceStep
from ..base.schema import Context, Strict
from ..supply import cache, urls
from .artifact import Artifact, Sha256

MAX_REQUIREMENTS_BYTES = 1 << 20


class Packages(Strict):
    deps: bool = True
    without: tuple[str, ...] = ()
    """Direct dependencies to leave out."""

    def _step(self, names: Sequence[str], label: str) -> PackagesStep:
        if self.without and not self.deps:
            raise InputError(f"{label}: `without` leaves out some dependencies, and `deps: false` all. Keep one.")
        return {
            "kind": "packages",
            "deps": self.deps and not self.without,
            "without": [canonicalize_name(name) for name in self.without],
            "names": list(names),
            "requirements": [],
            "wheels": [],
            "indexes": {},
        }


class Requirements(Packages):
    requirements: list[str] | str
    """A list, or the name of a file with one on each line."""
    index_url: str | None = None
    extra_index_url: str | None = None

    def compile(self, context: Context, label: str) -> PackagesStep:
        lines = self.requirements
        if isinstance(lines, str):
            label = f"{label}: {lines}"
            lines = _read_lines(context.find(lines, label, within="artifacts"), label)
        if not lines:
            raise InputError(f"{label} lists no requirement.")
        parsed = [_requirement(line, label) for line in lines]
        indexes = {
            option: urls.conceal(url, "index")
            for option, url in (("index_url", self.index_url), ("extra_index_url", self.extra_index_url))
            if url
        }
        names = [canonicalize_name(requirement.name) for requirement in parsed]
        return {**self._step(names, label), "requirements": list(map(str, parsed)), "indexes": indexes}


class Wheel(Packages):
    wheel: str
    """A wheel or a folder of them on the controller, or a wheel's URL."""
    sha256: Sha256 | None = None

    def compile(self, context: Context, label: str) -> PackagesStep:
        if self.sha256:
            wheels = [Artifact(src=self.wheel, sha256=self.sha256).compile(context, label)]
        elif urls.is_url(self.wheel):
            raise InputError(f"{label}: {urls.public(self.wheel)} needs a checksum. Write {{wheel: URL, sha256: ...}}.")
        else:
            found = context.find(self.wheel, label, within="artifacts").absolute()
            paths = sorted(found.glob("[!.]*.whl")) if found.is_dir() else [found]
            wheels = [{"name": path.name, "sha256": cache.checksum(path), "src": str(path)} for path in paths]
        if not wheels:
            raise InputError(f"{label}: the folder {self.wheel} holds no wheel.")
        try:
            names = [parse_wheel_filename(wheel["name"])[0] for wheel in wheels]
        except InvalidWheelFilename as error:
            raise InputError(f"{label}: {error}. Keep the name that the wheel was published with.") from error
        return {**self._step(names, label), "wheels": wheels}


class Built(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str] = Field(default={})


class Git(Built):
    git: str = Field(min_length=1)
    commit: str = Field(pattern=r"^[0-9a-f]{40}$")

    def compile(self, context: Context, label: str) -> GitStep:
        if urls.is_url(self.git):
            source = urls.conceal(self.git, self.commit)
        elif re.match(r"\w+@[\w.-]+:", self.git):
            source = self.git
        else:
            source = str(context.find(self.git, label, within="artifacts").absolute())
        return {"kind": "source", "git": {"src": source, "commit": self.commit}, "env": self.env}


class Source(Built):
    source: str = Field(min_length=1)
    sha256: Sha256

    def compile(self, context: Context, label: str) -> SourceStep:
        archive = Artifact(src=self.source, sha256=self.sha256).compile(context, label)
        return {"kind": "source", "file": archive, "env": self.env}


class Installer(Built):
    installer: str = Field(min_length=1)
    sha256: Sha256
    args: tuple[str, ...] = ()

    def compile(self, context: Context, label: str) -> InstallerStep:
        script = Artifact(src=self.installer, sha256=self.sha256).compile(context, label)
        return {"kind": "installer", "file": script, "args": list(self.args), "env": self.env}


def _form(value: object) -> str | None:
    if isinstance(value, str):
        return "text"
    keys = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return next((f"{{{key}}}" for key in ("requirements", "wheel", "git", "source", "installer") if key in keys), None)


Entry = Annotated[
    Annotated[str, Tag("text")]
    | Annotated[Requirements, Tag("{requirements}")]
    | Annotated[Wheel, Tag("{wheel}")]
    | Annotated[Git, Tag("{git}")]
    | Annotated[Source, Tag("{source}")]
    | Annotated[Installer, Tag("{installer}")],
    Discriminator(
        _form,
        custom_error_type="engine_entry",
        custom_error_message="Give a requirement, or a mapping with one of requirements, wheel, git, source, installer",
    ),
]


def compile_entries(entries: Sequence[Entry], context: Context) -> list[EngineStep]:
    """One step for each entry, except that neighbours with dependencies are resolved together."""
    steps: list[EngineStep] = []
    for index, entry in enumerate(entries):
        label = f"engine_packages[{index}]"
        if isinstance(entry, str):
            is_wheel = entry.partition("?")[0].endswith(".whl") and " @" not in entry
            entry = Wheel(wheel=entry) if is_wheel else Requirements(requirements=[entry])
        step = entry.compile(context, label)
        step["label"] = label
        last = steps[-1] if steps else None
        if last and last["kind"] == "packages" and step["kind"] == "packages" and _go_together(last, step):
            last["requirements"] += step["requirements"]
            last["wheels"] += step["wheels"]
            last["names"] += step["names"]
            last["label"] = re.sub(r"(\.\.\d+)?]$", f"..{index}]", last["label"])
        else:
            steps.append(step)
    return steps


def _go_together(first: PackagesStep, second: PackagesStep) -> bool:
    both = first["deps"] and second["deps"]
    return both and first["indexes"] == second["indexes"] and set(first["names"]).isdisjoint(second["names"])


def _read_lines(path: Path, label: str) -> list[str]:
    if not path.is_file() or path.stat().st_size > MAX_REQUIREMENTS_BYTES:
        raise InputError(f"{label} is not a file of at most {MAX_REQUIREMENTS_BYTES >> 20} MiB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{label} is not UTF-8 text. Save it as UTF-8.") from error
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.replace("\\\n", " ").splitlines())
    return [line for line in lines if line]


def _requirement(line: str, label: str) -> Requirement:
    if urls.is_url(line):
        raise InputError(
            f"{label}: a requirement cannot hold a URL. Use {{wheel: URL, sha256: ...}}, {{git: URL, commit: ...}}, "
            "or {requirements: ..., index_url: URL}."
        )
    try:
        return Requirement(line)
    except InvalidRequirement as error:
        cause = "pip's options are not read" if re.search(r"(^|\s)-", line) else str(error).partition("\n")[0]
        raise InputError(f"{label}: {line!r} is not a requirement such as name==1.0 ({cause}).") from error
