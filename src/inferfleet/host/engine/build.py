"""Building a venv from ordered steps, with no index: every file has come from the controller."""

from __future__ import annotations

import os
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from ..base import distributions
from ..base.artifacts import FileFields, Item, require_space, store
from ..base.errors import FleetError
from ..base.process import run
from .steps import BuildStep, PackagesStep

# Compiling kernels takes hours on some hosts.
STEP_SECONDS = 6 * 3600
BYTECODE_ALLOWANCE = 1.25
UNDERLAY = "inferfleet-build.pth"


def site_of(root: Path, version: str) -> Path:
    return root / "lib" / f"python{version}" / "site-packages"


def stored(files: Sequence[FileFields]) -> list[Path]:
    return [store("packages").path(Item(file["sha256"], file["name"])) for file in files]


@dataclass(frozen=True)
class Build:
    root: Path
    python: str
    version: str
    env: Mapping[str, str]
    """The vendor's environment, for compilers and installers."""
    underlay: Sequence[str] | None
    """The adopted engine's sys.path, if the result is to go ahead of it."""

    def run(self, steps: Sequence[BuildStep]) -> None:
        wheels = {path for step in steps for path in stored(step["files"]) if path.suffix == ".whl"}
        require_space(self.root, int(sum(map(_unpacked_size, wheels)) * BYTECODE_ALLOWANCE), "the engine")
        # On the engine's disk, since /tmp is often memory.
        with tempfile.TemporaryDirectory(dir=self.root.parent, prefix=f".{self.root.name}-") as name:
            work = Path(name)
            self._must("Making the venv", [self.python, "-I", "-m", "venv", str(self.root)], work)
            if self.underlay is not None:
                # What `venv` brings must not hide the vendor's own versions.
                self._pip("Making the venv", ["uninstall", "--yes", "setuptools"], work)
                (self._site / UNDERLAY).write_text("".join(f"{entry}\n" for entry in self.underlay))
            for step in steps:
                self._step(step, Path(tempfile.mkdtemp(dir=work)))
            if self.underlay is not None:
                (self._site / UNDERLAY).unlink()
                self._pip("Finishing the venv", ["uninstall", "--yes", "pip"], work)

    @property
    def _site(self) -> Path:
        return site_of(self.root, self.version)

    def _step(self, step: BuildStep, work: Path) -> None:
        label, files = step["label"], [str(path) for path in stored(step["files"])]
        forced = ["install", "--no-deps", "--force-reinstall"]
        if step["kind"] == "installer":
            self._must(label, ["bash", *files, *step["args"]], work, step["env"])
        elif "git" in step:
            # pip would take a tar that holds a zip file for that zip file.
            shutil.unpack_archive(files[0], work)
            self._pip(label, [*forced, "--no-build-isolation", str(work / "source")], work, step["env"])
        elif step["kind"] == "source":
            self._pip(label, [*forced, "--no-build-isolation", *files], work, step["env"])
        elif not step["deps"]:
            if files:
                self._pip(label, [*forced, *files], work)
        else:
            named = [str(path) for path in stored(step["wheels"])]
            if named:
                # Otherwise pip would skip a rebuilt wheel whose version is there already.
                self._pip(label, [*forced, *named], work)
            self._with_dependencies(step, [*named, *step["requirements"]], work)

    def _with_dependencies(self, step: PackagesStep, wanted: Sequence[str], work: Path) -> None:
        """Let pip take from the step's wheels only what the packages already there do not satisfy."""
        for path in stored(step["files"]):
            (work / path.name).symlink_to(path)
        # A mere dependency never replaces a vendor's build with the stock one.
        protected = [
            f"{name}==={version}\n"
            for name, metadata in distributions.visible([str(self._site), *(self.underlay or ())]).items()
            if (version := distributions.version(metadata))
            and name not in step["names"]
            and ("+" in version or name in ("torch", "triton", "vllm"))
        ]
        (work / "constraints.txt").write_text("".join(protected))
        options = ["--pre", "--find-links", str(work), "--constraint", str(work / "constraints.txt")]
        self._pip(step["label"], ["install", *options, *wanted], work)

    def _pip(self, label: str, arguments: Sequence[str], work: Path, env: Mapping[str, str] | None = None) -> None:
        self._must(label, [str(self.root / "bin/python"), "-I", "-m", "pip", *arguments], work, env)

    def _must(self, label: str, argv: Sequence[str], work: Path, extra: Mapping[str, str] | None = None) -> None:
        env = {
            **self.env,
            "PATH": f"{self.root}/bin:{self.env['PATH']}",
            "HOME": str(work),
            "TMPDIR": str(work),
            "VIRTUAL_ENV": str(self.root),
            # Installers that were written for conda find their target here.
            "CONDA_PREFIX": str(self.root),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            **(extra or {}),
        }
        outcome = run(argv, timeout=STEP_SECONDS, env=env, cwd=str(work))
        if outcome.status != 0:
            raise FleetError(f"{label} {outcome.problem}")


def _unpacked_size(wheel: Path) -> int:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile as error:
        raise FleetError(f"engine_packages: {wheel.name} is truncated or no wheel ({error}). Get it again.") from error
