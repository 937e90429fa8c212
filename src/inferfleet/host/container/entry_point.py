"""The environment that an image gives its server, and the interpreters that it has."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import NamedTuple, Sequence

from ..base.errors import FleetError
from ..base.secrets import is_secret
from . import inside
from .client import Client

SECONDS = 180
MARK = "inferfleet-environment:"
# An entry point of these kinds sets nothing up, and does not run its arguments.
ENDS_IN_ITSELF = re.compile(r"vllm|python[\d.]*|sleep|tail")
SHELL_ALONE = re.compile(r"(\S*/)?-?(ba|z)?sh( --?\w+)*")
OF_ONE_PROCESS = re.compile(r"_|HOME|HOSTNAME|PWD|OLDPWD|SHLVL|TERM|container|BASH_FUNC_.*")
# A sourced script would take our arguments for its own. Its status is that of whatever it happens to end with.
SOURCE = """scripts=("$@"); set --
for script in "${scripts[@]}"; do bash -n "$script" || exit; . "$script" >&2; done
"""
REPORT = f"""set +eu; printf '\\0{MARK}'
IFS=:; for folder in $PATH /opt/*/bin /opt/*/envs/*/bin /usr/local/python*/bin /*/venv*/*/bin /*/.venv/bin /usr/bin
do for python in "$folder/python3" "$folder/python"; do
    "$python" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 8))' 2>/dev/null && echo "$python" && break
done; done
printf '\\0'; exec cat /proc/self/environ
"""


class Surroundings(NamedTuple):
    env: dict[str, str]
    pythons: list[str]
    """Of 3.8 or newer, those on the PATH first."""
    secrets: dict[str, str]
    """Apart from `env`, which goes into units."""


def surroundings(
    client: Client, image: str, entry_point: Sequence[str], scripts: Sequence[str], options: Sequence[str]
) -> Surroundings:
    """The entry point runs once, here, with a shell for its arguments. Servers then start without it."""
    shell = ["bash", "-c", SOURCE + REPORT, "bash", *scripts] if scripts else ["sh", "-c", REPORT]
    wraps = entry_point and not (
        ENDS_IN_ITSELF.fullmatch(PurePosixPath(entry_point[0]).name) or SHELL_ALONE.fullmatch(" ".join(entry_point))
    )
    words = [image, *shell] if wraps and not scripts else [f"--entrypoint={shell[0]}", image, *shell[1:]]
    with inside.trial(client) as name:
        outcome = inside.run(client, name, {}, [*options, *words], SECONDS)
    _, mark, report = outcome.stdout.partition(f"\0{MARK}")
    if outcome.status != 0 or not mark:
        fix = "If it starts a server itself, list the scripts that it sources in engine_image_scripts, or /dev/null."
        what = f"entry point `{' '.join(entry_point)}`" if wraps and not scripts else "shell"
        raise FleetError(
            f"engine_image: the image's {what} did not run our command: it {outcome.problem}\n"
            f"{'Check engine_image_scripts.' if scripts else fix if wraps else ''}".strip()
        )
    pythons, *entries = report.split("\0")
    pairs = [entry.partition("=")[::2] for entry in entries if entry]
    env = {name: value for name, value in pairs if not OF_ONE_PROCESS.fullmatch(name)}
    return Surroundings(
        {name: value for name, value in env.items() if not is_secret(name, value)},
        list(dict.fromkeys(python for python in pythons.splitlines() if python.startswith("/"))),
        {name: value for name, value in env.items() if is_secret(name, value)},
    )


def lost_secrets(client: Client, image: str, found: Surroundings, options: Sequence[str]) -> set[str]:
    """Their names. A secret of the image or of an option reaches a server anyway, and a script's does not."""
    kept = surroundings(client, image, [], [], options).secrets if found.secrets else {}
    return {name for name, _ in found.secrets.items() - kept.items()}
