"""Source archives of git commits, so that hosts need neither git nor a route to the repository."""

from __future__ import annotations

import os
import subprocess
import tarfile
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from ...host.base.artifacts import FileFields
from ...host.base.errors import FleetError
from . import cache, urls
from .download import OFFLINE_HINT
from .progress import announce


def archive(source: str, commit: str, label: str) -> FileFields:
    """The commit with its submodules, as a file in the cache."""
    return cache.pinned(
        "sources", commit, lambda: _pack(source, commit, label), lambda file: cache.holds(file["sha256"])
    )


def _pack(source: str, commit: str, label: str) -> FileFields:
    announce(f"Fetching {source} at {commit[:12]}")
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **_credentials(source, commit)}
    with tempfile.TemporaryDirectory(dir=cache.scratch()) as name:
        tree, packed = Path(name, "source"), Path(name, "source.tar")
        tree.mkdir()
        for arguments in (
            ["init"],
            ["remote", "add", "origin", source],
            ["fetch", "--depth=1", "origin", commit],
            ["checkout", "--detach", commit],
            ["submodule", "update", "--init", "--recursive", "--depth=1"],
        ):
            command = ["git", "-c", "core.autocrlf=false", *arguments]
            try:
                subprocess.run(
                    command,
                    cwd=tree,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    errors="replace",
                    check=True,
                )
            except FileNotFoundError as error:
                raise FleetError(f"{label} needs git on the controller.") from error
            except subprocess.CalledProcessError as error:
                raise FleetError(
                    f"{label}: cannot get {commit} from {source}:\n{error.stderr}{OFFLINE_HINT}"
                ) from error
        with tarfile.open(packed, "w") as tar:
            tar.add(tree, "source", filter=_for_root)
        return {"name": f"{commit}.tar", "sha256": cache.keep(packed)}


def _for_root(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
    return None if Path(member.name).name == ".git" else member


def _credentials(source: str, commit: str) -> dict[str, str]:
    """A password in the URL, as git settings in the environment, where no process list shows it."""
    parts, login = urlsplit(source), urls.authorization(urls.reveal(source, commit))
    if parts.scheme not in ("http", "https") or not login:
        return {}
    index = int(os.environ.get("GIT_CONFIG_COUNT", "0"))
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": f"http.{parts.scheme}://{parts.netloc}/.extraHeader",
        f"GIT_CONFIG_VALUE_{index}": f"Authorization: {login}",
    }
