"""Choosing and fetching wheels on the controller, for a host's platform, with the controller's pip settings."""

from __future__ import annotations

import email
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from ...host.base.artifacts import FileFields
from ...host.base.errors import FleetError
from ...host.engine.interpreter import Platform
from . import artifacts, cache, urls
from .download import OFFLINE_HINT
from .progress import announce

OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def requirements_of(wheel: Path, name: str) -> list[Requirement]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            (folder,) = (entry for entry in zipfile.Path(archive).iterdir() if entry.name.endswith(".dist-info"))
            lines = email.message_from_bytes((folder / "METADATA").read_bytes()).get_all("Requires-Dist", [])
        return [Requirement(line) for line in lines]
    except (zipfile.BadZipFile, ValueError, KeyError) as error:
        raise FleetError(f"engine_packages: {name} is truncated or no wheel ({error}). Get it again.") from error


@dataclass(frozen=True)
class Resolver:
    label: str
    platform: Platform | None
    """None stands for the controller's own."""
    indexes: dict[str, str]

    def lock(
        self, requirements: Sequence[str], wheels: Sequence[FileFields], earlier: Sequence[FileFields], deps: bool
    ) -> list[FileFields]:
        """The wheels to install, in the cache. The first answer is kept, so every later host gets the same.

        `wheels` are files to install too; `earlier` are files that must be used if their package is needed.
        """
        key = {
            "platform": self.platform,
            "indexes": self.indexes,
            "requirements": list(requirements),
            "deps": deps,
            "wheels": [wheel["sha256"] for wheel in wheels],
            "earlier": [wheel["sha256"] for wheel in earlier],
        }
        files = cache.pinned("locks", key, lambda: {"files": self._resolve(requirements, wheels, earlier, deps)})
        return files["files"]

    def locate(self, file: FileFields) -> Path:
        """A locked wheel, fetched again if it has left the cache."""
        if "src" in file:
            return artifacts.fetch(file)
        with cache.exclusive("download", file["sha256"]):
            if not cache.holds(file["sha256"]):
                name, version, _, _ = parse_wheel_filename(file["name"])
                if [found["sha256"] for found in self._resolve([f"{name}=={version}"], [], [], False)] != [
                    file["sha256"]
                ]:
                    raise FleetError(
                        f"{self.label}: the index no longer has the {file['name']} that other hosts got. "
                        f"To choose anew, remove the file in {cache.root() / 'locks'} that names it."
                    )
        return cache.file_path(file["sha256"])

    def download(self, arguments: Sequence[str], folder: Path) -> None:
        wrapper = Path(__file__).with_name("pip_for_host.py")
        command = [sys.executable, "-P", str(wrapper), json.dumps(self.markers()), "download", "--dest", str(folder)]
        options = [
            "--only-binary=:all:",
            "--no-input",
            "--disable-pip-version-check",
            "--progress-bar=off",
            *self._tags(),
        ]
        # In the environment, where no process list shows a password.
        indexes = {f"PIP_{option.upper()}": urls.reveal(url, "index") for option, url in self.indexes.items()}
        done = subprocess.run(
            [*command, *options, *arguments],
            env={**os.environ, **indexes, "TMPDIR": str(cache.scratch())},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if done.returncode:
            # What comes before pip's first error is a list of downloads.
            output = done.stdout[max(done.stdout.find("ERROR:"), 0) :][-3000:]
            for url in indexes.values():
                output = output.replace(url, urls.public(url))
            raise FleetError(
                f"{self.label}: pip cannot get wheels for {self._target}:\n{output}"
                f"For a package without a wheel, see docs/hosts.md. {OFFLINE_HINT}"
            )

    @property
    def _target(self) -> str:
        return "Python {python}, {machine}, glibc {glibc}".format(**self.platform) if self.platform else "this machine"

    def _resolve(
        self, requirements: Sequence[str], wheels: Sequence[FileFields], earlier: Sequence[FileFields], deps: bool
    ) -> list[FileFields]:
        announce(f"Fetching the wheels of {self.label} for {self._target}")
        with tempfile.TemporaryDirectory(dir=cache.scratch()) as name:
            work = Path(name)
            for wheel in (*wheels, *earlier):
                (work / wheel["name"]).symlink_to(self.locate(wheel))
            pins = [
                f"{parse_wheel_filename(wheel['name'])[0]} @ {(work / wheel['name']).as_uri()}\n" for wheel in earlier
            ]
            (work / "constraints.txt").write_text("".join(pins))
            arguments = ["--constraint", str(work / "constraints.txt")] if deps else ["--no-deps"]
            self.download([*arguments, *(str(work / wheel["name"]) for wheel in wheels), *requirements], work / "out")
            given = {wheel["name"] for wheel in (*wheels, *earlier)}
            found = sorted(path for path in (work / "out").glob("*.whl") if path.name not in given)
            return [{"name": path.name, "sha256": cache.keep(path)} for path in found]

    def markers(self) -> dict[str, str]:
        if self.platform is None:
            return {}
        # Hosts of one minor version share a lock. The oldest patch level needs the most backports.
        oldest = f"{self.platform['python']}.0"
        return {
            "implementation_name": "cpython",
            "implementation_version": oldest,
            "os_name": "posix",
            "platform_machine": self.platform["machine"],
            "platform_python_implementation": "CPython",
            "platform_system": "Linux",
            "python_full_version": oldest,
            "python_version": self.platform["python"],
            "sys_platform": "linux",
        }

    def _tags(self) -> list[str]:
        if self.platform is None:
            return []
        python, machine = self.platform["python"], self.platform["machine"]
        platforms = []
        for minor in range(int(self.platform["glibc"].partition(".")[2]), 4, -1):
            platforms += [f"manylinux_2_{minor}", *([OLD_MANYLINUX[minor]] if minor in OLD_MANYLINUX else [])]
        return [
            "--implementation=cp",
            # A late patch level, or a package that excludes 3.x.0 would resolve to an old release.
            f"--python-version={python}.99",
            f"--abi=cp{python.replace('.', '')}",
            *(f"--platform={platform}_{machine}" for platform in (*platforms, "linux")),
        ]
