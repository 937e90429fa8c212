"""The command `docker` or `podman`. Both take the same words, as far as we use them."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from dataclasses import dataclass
from typing import Mapping

from ..base import procfs
from ..base.errors import FleetError
from ..base.process import SYSTEM_PATH, Outcome, run
from ..base.records import Json

PROGRAMS = ("docker", "podman")
LABEL = "inferfleet.use"
SECONDS = 120
LONG_SECONDS = 6 * 3600


@dataclass(frozen=True)
class Client:
    program: str

    def attempt(
        self, *words: str, timeout: float = SECONDS, env: Mapping[str, str] | None = None, stdin: bytes = b""
    ) -> Outcome:
        # HOME has the logins that the site gave to root.
        own = {"PATH": SYSTEM_PATH, "LC_ALL": "C.UTF-8", "HOME": "/root"}
        return run([self.program, *words], timeout=timeout, env={**own, **(env or {})}, stdin=stdin)

    def ask(self, *words: str, timeout: float = SECONDS) -> str:
        outcome = self.attempt(*words, timeout=timeout)
        if outcome.status != 0:
            raise FleetError(f"`{self.program} {words[0]}` {outcome.problem}")
        return outcome.stdout.strip()

    def info(self) -> Json:
        return dict(json.loads(self.ask("info", "--format={{json .}}")))

    def images(self) -> dict[str, str]:
        """Each image's id, by each of its tags and by that id."""
        listed = self.ask("images", "--all", "--no-trunc", "--format={{.Repository}}:{{.Tag}} {{.ID}}")
        rows = [(tag, bare_id(image)) for tag, image in map(str.split, listed.splitlines())]
        return {**{image: image for _, image in rows}, **{tag: image for tag, image in rows if "<none>" not in tag}}

    def inspect(self, kind: str, name: str) -> Json | None:
        """None where there is no such image or container."""
        outcome = self.attempt(kind, "inspect", name)
        if outcome.status == 0:
            return dict(json.loads(outcome.stdout)[0])
        if any(words in outcome.stderr.lower() for words in ("no such image", "no such container", "not known")):
            return None
        raise FleetError(f"`{self.program} {kind} inspect` {outcome.problem}")

    def own(self, name: str) -> Json | None:
        """Our container of this name. A label alone does not tell, since `commit` hands it on to others."""
        found = self.inspect("container", name)
        return found if found and (found["Config"].get("Labels") or {}).get(LABEL) == name else None

    def remove(self, name: str) -> None:
        if found := self.own(name):
            # Podman's `rm` would wait for a stop, and `--rm` may remove it first.
            self.attempt("kill", found["Id"])
            self.attempt("rm", "--force", "--volumes", found["Id"])


def installed() -> list[str]:
    """Without a `docker` that only calls podman."""
    found = [name for name in PROGRAMS if shutil.which(name, path=SYSTEM_PATH)]
    is_alias = len(found) > 1 and "podman" in Client("docker").attempt("--version").stdout.lower()
    return ["podman"] if is_alias else found


def bare_id(image: str) -> str:
    return image.rpartition(":")[2]


def processes(container: Json) -> list[int]:
    """By their ids on the host. Docker's are not in the cgroup of the unit that started them."""
    own = _mounts_of(container["State"]["Pid"])
    return [pid for pid in procfs.all_pids() if _mounts_of(pid) == own] if own else []


def _mounts_of(pid: int) -> str | None:
    with contextlib.suppress(*procfs.GONE, PermissionError):
        return os.readlink(procfs.PROC / str(pid) / "ns/mnt")
    return None
