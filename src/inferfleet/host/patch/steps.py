"""What each kind of step does to the staged view."""

from __future__ import annotations

import codecs
import re
from pathlib import Path
from typing import Callable, Iterator, Mapping, TypedDict

from ..base.errors import FleetError, InputError
from ..model.config import head_size
from ..sandbox.content import File
from . import diff, head_sizes, redirect, shapes
from .entries import FOLDER, Entry
from .request import ENGINE, packages_of
from .scripts import Scripts
from .shapes import Bundle
from .targets import Place, Targets
from .view import View


class StagedLibrary(TypedDict):
    module: str | None
    required: bool


class Steps:
    def __init__(self, census: Targets, view: View, scripts: Scripts) -> None:
        self.targets = self.census = census  # `census` is the released name.
        self.view = view
        self.scripts = scripts
        self.notes: list[str] = []
        self.places: dict[Path, Place] = {}
        self.libraries: dict[Path, StagedLibrary] = {}

    def run(self, bundle: Bundle, step: shapes.Step) -> None:
        try:
            self.notes += [f"{step['label']}: {note}" for note in getattr(self, f"_{step['kind']}")(bundle, step) or ()]
        except FleetError as error:
            raise type(error)(f"{step['label']}: {error}") from error

    def _copy(self, bundle: Bundle, step: shapes.CopyStep) -> None:
        for target, file in step["files"].items():
            for place, path in self._destinations(bundle, target):
                self.view.write(place.root, path, file["blob"], executable=file["executable"])
        if step["from_package"]:
            for place, path in self._destinations(bundle, step["to"]):
                self._copy_installed(step, place, path)

    def _copy_installed(self, step: shapes.CopyStep, place: Place, path: Path) -> None:
        provider = step["from_package"] and self.targets.companion(place.install, step["from_package"])
        assert provider, "an install without it is not selected"
        source = provider.path / step["source"]
        if self.view.entry(source) == FOLDER:
            sources = {path / inner.relative_to(source): inner for inner in self.view.files(source)}
        else:
            sources = {path / source.name if step["to"].endswith("/") else path: source}
        for target, inner in sources.items():
            file = self._existing(inner)
            self.view.write(place.root, target, self.view.store.add(file.data), executable=bool(file.mode & 0o100))

    def _library(self, bundle: Bundle, step: shapes.LibraryStep) -> Iterator[str]:
        for target, library in step["files"].items():
            parts = [*Path(target).parent.parts, Path(target).name.partition(".")[0]]
            module = None if target.startswith("/") else ".".join(parts)
            for place, path in self._destinations(bundle, target):
                self.view.write(place.root, path, library["blob"], 0o755)
                self.libraries[self.view.locate(place.root, path)] = {"module": module, "required": step["required"]}
        if step["unlisted"]:
            yield f"SHA256SUMS does not list {', '.join(step['unlisted'])}"

    def _replace(self, bundle: Bundle, step: shapes.ReplaceStep) -> None:
        for place, path in self._destinations(bundle, step["target"]):
            content = _replaced(self._existing(path).read(), step["old"], step["new"], path)
            self.view.write(place.root, path, self.view.store.add(content))

    def _remove(self, bundle: Bundle, step: shapes.RemoveStep) -> None:
        for place, path in self._destinations(bundle, step["target"]):
            self.view.put(place.root, path, None)

    def _diff(self, bundle: Bundle, step: shapes.DiffStep) -> Iterator[str]:
        content = self.view.store.path(step["blob"], "the diff").read_bytes()
        results = []
        for package in step["packages"]:
            for place in self._places(package):
                try:
                    applied = diff.apply(content, self._reader(place), [package])
                except FleetError as error:
                    raise FleetError(f"{place.root}: {error}") from error
                results.append((place, applied))
        for place, applied in results:
            if applied.already_present:
                yield f"already present in {place.root}"
            self._stage(place, applied.changes)
        left_out = [name for name in diff.targets(content) if name.partition("/")[0] not in step["packages"]]
        if left_out:
            yield f"left out, as part of no package: {', '.join(left_out)}"

    def _script(self, bundle: Bundle, step: shapes.ScriptStep) -> Iterator[str]:
        places = [place for package in step["packages"] for place in self._places(package)]
        folders = [place for folder in bundle["folders"] for place, _ in self._destinations(bundle, folder)]
        return self.scripts.run(bundle, step, places, folders)

    def _head_sizes(self, bundle: Bundle, step: shapes.HeadSizesStep) -> Iterator[str]:
        sizes = step["sizes"]
        if sizes == "model":
            if not self.targets.request.models:
                raise InputError("there is no model to read the head size from. Give --model, or a deployment.")
            sizes = sorted({head_size(Path(model)) for model in self.targets.request.models})
        for place in self._places(ENGINE):
            ours = [
                path
                for path, file in (*self.view.managed.items(), *self.view.staged.items())
                if file.root == place.root
            ]
            targets = {f"{ENGINE}/{path.relative_to(place.root)}" for path in ours if path.suffix == ".py"}
            files = {target: self._reader(place)(target) for target in targets.union(head_sizes.candidates(place.root))}
            edits = head_sizes.edits(sizes, {target: file.read() for target, file in sorted(files.items()) if file})
            self._stage(place, edits.files)
            yield f"{place.root}: {edits.note}"

    def _redirect(self, bundle: Bundle, step: shapes.RedirectStep) -> None:
        for place in self._places(packages_of(step)[0]):

            def read(target: str, place: Place = place) -> bytes | None:
                file = self._reader(place)(target)
                return file.read() if file else None

            self._stage(place, redirect.edits({step["module"]: step["to"]}, read))

    def _places(self, package: str) -> list[Place]:
        places = self.targets.places(package)
        self.places.update({place.root: place for place in places})
        return places

    def _destinations(self, bundle: Bundle, target: str) -> list[tuple[Place, Path]]:
        destinations = self.targets.destinations(bundle, target)
        self.places.update({place.root: place for place, _ in destinations})
        return destinations

    def _existing(self, path: Path) -> File:
        file = self.view.read(path)
        if file is None:
            raise FleetError(f"there is no file {path}. Check that the bundle is for this version.")
        return file

    def _reader(self, place: Place) -> Callable[[str], File | None]:
        return lambda target: self.view.read(place.root / target.partition("/")[2])

    def _stage(self, place: Place, edits: Mapping[str, File | bytes | None]) -> None:
        for target, edit in edits.items():
            path = place.root / target.partition("/")[2]
            if edit is None:
                self.view.put(place.root, path, None)
            elif isinstance(edit, bytes):
                self.view.write(place.root, path, self.view.store.add(edit))
            elif edit.link:
                self.view.put(place.root, path, Entry("link", edit.read().decode()))
            else:
                self.view.write(place.root, path, self.view.store.add(edit.data), edit.mode)


def _replaced(content: bytes, old: str, new: str, path: Path) -> bytes:
    """Replace the one occurrence of `old`, in the file's own line ends."""
    ending = b"\r\n" if content.count(b"\r\n") * 2 > content.count(b"\n") else b"\n"
    text = new.encode().replace(b"\r\n", b"\n").replace(b"\n", ending)
    # A file that was edited by hand may mix both line ends.
    anchor = re.compile(rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(rb"\r?\n", old.encode()))))
    found = anchor.search(content, len(codecs.BOM_UTF8) if content.startswith(codecs.BOM_UTF8) else 0)
    if found is None:
        hint = "It already holds the new text: was it patched by hand?" if text.strip() and text in content else ""
        raise FleetError(f"the anchor {old!r} is not in {path}. {hint or 'Check that the bundle is for this version.'}")
    if again := anchor.search(content, found.start() + 1):
        lines = " and ".join(str(content.count(b"\n", 0, match.start()) + 1) for match in (found, again))
        raise FleetError(
            f"the anchor {old!r} is ambiguous in {path}: it matches {max(len(anchor.findall(content)), 2)} times, "
            f"first on lines {lines}. Lengthen it until it matches exactly once."
        )
    return content[: found.start()] + text + content[found.end() :]
