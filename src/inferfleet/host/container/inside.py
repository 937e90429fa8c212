"""Short-lived containers with no network: to run a program in an image, or one of our own functions."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from ..base import layout, trust
from ..base.errors import FleetError
from ..base.process import Outcome
from . import access
from .client import LABEL, LONG_SECONDS, Client
from .shapes import Account, ContainerRecord

FOLDER = Path("/run/inferfleet-call")
MARK = "inferfleet-result:"
TRIAL = "inferfleet_trial_"


def common_options(name: str, env: Mapping[str, str]) -> list[str]:
    # With SELinux's labels on, the container could not read the host's models.
    fixed = ["--no-healthcheck", "--log-driver=none", "--security-opt=label=disable"]
    return [f"--name={name}", f"--label={LABEL}={name}", *fixed, *(f"--env={key}={env[key]}" for key in sorted(env))]


def empty_workdir(*, writable: bool = False) -> list[str]:
    return [
        f"--tmpfs={layout.WORKING_DIRECTORY}:{'exec,mode=1777' if writable else 'mode=755'}",
        f"--workdir={layout.WORKING_DIRECTORY}",
    ]


@contextlib.contextmanager
def trial(client: Client) -> Iterator[str]:
    """A container's name. Ending the client would leave its container running."""
    name = f"{TRIAL}{os.getpid()}_{os.urandom(4).hex()}"
    try:
        yield name
    finally:
        client.remove(name)


def remove_leftovers(client: Client) -> None:
    """Those of a run that was killed."""
    for name in client.ask("ps", "--all", f"--filter=label={LABEL}", "--format={{.Names}}").split():
        if name.startswith(TRIAL) and not os.path.exists(f"/proc/{name.split('_')[2]}"):
            client.remove(name)


def run(client: Client, name: str, env: Mapping[str, str], words: Sequence[str], timeout: float) -> Outcome:
    return client.attempt("run", "--network=none", *common_options(name, env), *words, timeout=timeout)


def call(
    record: ContainerRecord,
    python: str,
    image: str,
    function: Callable[..., Any],
    arguments: Sequence[object],
    options: Sequence[str] = (),
    name: str | None = None,
    timeout: float = LONG_SECONDS,
) -> Any:
    """What `function` returns in `image`, as root. Both directions are JSON. With a `name`, the container stays."""
    client = Client(record["program"])
    with contextlib.ExitStack() as stack:
        # Docker's daemon cannot see the private /tmp of a unit, such as the watchdog's.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="inferfleet-", dir="/run")))
        files = {"call.json": json.dumps([function.__module__, function.__name__, arguments])}
        for file, text in {**files, **_account_files(record["account"])}.items():
            (scratch / file).write_text(text)
            (scratch / file).chmod(0o644)
        mounts = [access.mount(scratch / "call.json", FOLDER / "call.json"), access.mount(_tool(), FOLDER / "tool.pyz")]
        mounts += [access.mount(scratch / file, f"/etc/{file}") for file in ("passwd", "group")]
        command = [f"--entrypoint={python}", image, "-I", "-S", "-B", str(FOLDER / "tool.pyz"), "call"]
        words = ["--user=0:0", *empty_workdir(), *mounts, *map(access.keeping_owner, options), *command]
        outcome = run(client, name or stack.enter_context(trial(client)), env_of(record), words, timeout)
    _, mark, text = outcome.stdout.rpartition(MARK)
    if not mark:
        raise FleetError(f"`{client.program} run` of the image {image[:12]} {outcome.problem}")
    result = json.loads(text)
    if "error" in result:
        raise FleetError(f"In the image: {result['error']}")
    return result["value"]


def env_of(record: ContainerRecord) -> dict[str, str]:
    """That of a `call`. A layer keeps it."""
    return {"LC_ALL": "C.UTF-8", "LD_LIBRARY_PATH": record["env"].get("LD_LIBRARY_PATH", "")}


def answer() -> int:
    """The other half of `call`."""
    module, name, arguments = json.loads((FOLDER / "call.json").read_bytes())
    os.umask(0o022)
    trust.has_other_users = False
    try:
        result = {"value": getattr(importlib.import_module(module), name)(*arguments)}
    except (FleetError, OSError) as error:
        result = {"error": str(error)}
    print(f"\n{MARK}{json.dumps(result)}")
    return 0


def _tool() -> str:
    """The zipapp that this code was loaded from."""
    return str(getattr(sys.modules[__name__].__loader__, "archive", layout.TOOL))


def _account_files(account: Account) -> dict[str, str]:
    """So that a probe can take the service's user and groups by name, as it does on a host."""
    users = {"root": (0, 0), "nobody": (65534, 65534), account["name"]: (account["uid"], account["gid"])}
    return {
        "passwd": "".join(f"{name}:x:{uid}:{gid}::/root:/bin/sh\n" for name, (uid, gid) in users.items()),
        "group": "root:x:0:\n" + "".join(f"group{gid}:x:{gid}:{account['name']}\n" for gid in account["groups"]),
    }
