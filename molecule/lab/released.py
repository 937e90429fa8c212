"""The released inferfleet, whose hosts, records and hashes a checkout must be able to take over."""

import os
import subprocess
import sys
from pathlib import Path

from . import cache
from .fleet import Fleet, Playbook, Run
from .system import PROJECT, LabError, run

COMMIT = "b08ac24e846798efbd98f3ef8fac936b6c040f57"


def tree() -> Path:
    """That commit's files."""
    return cache.entry("released", COMMIT, _unpack)


def environment() -> dict[str, str]:
    """What makes this Python import the released package, and not the checkout that the venv links to."""
    source = tree() / "src"
    env = {"PYTHONPATH": str(source)}
    argv = [sys.executable, "-P", "-c", "import inferfleet; print(inferfleet.__file__)"]
    found = subprocess.run(argv, env={**os.environ, **env}, capture_output=True, text=True).stdout.strip()
    if not Path(found).is_relative_to(source):
        raise LabError(f"with PYTHONPATH={source}, Python imports inferfleet from {found or 'nowhere'}")
    return env


def succeeds(fleet: Fleet, playbook: str, **variables: object) -> Run:
    """As `Fleet.succeeds`, with the released playbooks, roles, plugins and package."""
    # The lab's keys and ports would otherwise be looked for beside the released ansible.cfg.
    argv = fleet.command(playbook, lab_project=str(PROJECT), **variables)
    return Playbook(argv, fleet.scratch, tree(), environment()).wait(succeeds=True)


def _unpack(folder: Path) -> None:
    try:
        run("git", "-C", PROJECT, "cat-file", "-e", f"{COMMIT}^{{commit}}")
    except LabError as error:
        raise LabError(
            f"{PROJECT} lacks the released commit {COMMIT[:7]}. Use a git clone with its whole history; "
            f"`git fetch --unshallow` completes a shallow one.\n{error}"
        ) from None
    archive = folder / "tree.tar"
    run("git", "-C", PROJECT, "archive", f"--output={archive}", COMMIT)
    run("tar", "--extract", "--no-same-owner", "--file", archive, "--directory", folder)
    archive.unlink()
    # Under PYTHONDONTWRITEBYTECODE each task would compile these again.
    run(sys.executable, "-m", "compileall", "-q", *(folder / name for name in ("src", "action_plugins")))
