"""Programs that run in a service's own interpreter. Each module here is self-contained and defines `answer`."""

from __future__ import annotations

import inspect
import json
import os
import pwd
import shutil
from pathlib import Path
from types import ModuleType
from typing import Any

from ...base import trust
from ...base.errors import FleetError
from ...base.process import SYSTEM_PATH, Outcome
from ...base.python_paths import sites_in
from ..scope import Service
from . import isolation

_MARK = "inferfleet-answer:"
# The working directory leaves sys.path before the first import. os._exit skips the engine's slow exit handlers.
_PROGRAM = f"""\
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, os
scope = {{"__name__": "inferfleet_probe"}}
exec(sys.argv[1], scope)
exec(sys.argv[2], scope)
question = json.loads(sys.argv[3])
del sys.argv[1:]
print("\\n{_MARK}" + json.dumps(scope["answer"](**question)), file=sys.__stdout__, flush=True)
os._exit(0)
"""


def python_of(service: Service) -> str:
    found = shutil.which(service.python, path=service.env.get("PATH", SYSTEM_PATH))
    if found is None:
        raise FleetError(f"the interpreter {service.python} is missing or not executable. Name one that exists.")
    return os.path.abspath(found)


def directory_of(service: Service) -> str:
    # systemd makes a unit's directories at its first start.
    return service.cwd if os.path.isdir(service.cwd) else "/"


def environment_of(service: Service) -> dict[str, str]:
    """The service's, less the stray colon that puts the working directory on PYTHONPATH or LD_LIBRARY_PATH."""
    env = dict(service.env, PYTHONDONTWRITEBYTECODE="1")
    for name in {"PYTHONPATH", "LD_LIBRARY_PATH"} & set(env):
        env[name] = ":".join(entry for entry in env[name].split(":") if os.path.normpath(entry) != ".")
    # Ruling out a user site that is not there spares root from having to trust the home folder.
    if env.get("HOME") and "PYTHONUSERBASE" not in env and not sites_in(Path(env["HOME"], ".local")):
        env["PYTHONNOUSERSITE"] = "1"
    return env


def user_of(service: Service) -> str | None:
    """The service's user. Where that is root, or is yet to be made, whoever may safely run its interpreter."""
    if service.user is not None and is_unprivileged(service.user):
        return service.user
    return trust.python_runner(python_of(service), environment_of(service), directory_of(service))


def command(probe: ModuleType, service: Service, **question: object) -> list[str]:
    return [python_of(service), *arguments(probe, **question)]


def arguments(probe: ModuleType, /, **question: object) -> list[str]:
    return ["-c", _PROGRAM, *map(inspect.getsource, (isolation, probe)), json.dumps(question)]


def answer_in(outcome: Outcome) -> Any:
    """What the probe returned, or None if it did not get that far."""
    _, mark, rest = outcome.stdout.rpartition(_MARK)
    return json.loads(rest.partition("\n")[0]) if mark and outcome.status == 0 else None


def why_not_root(service: Service) -> str:
    """For an error message: the reason that a probe ran as another user than the caller may expect."""
    if os.geteuid() != 0 or (service.user is not None and is_unprivileged(service.user)):
        return ""
    exposures = trust.python_exposures(python_of(service), environment_of(service), directory_of(service))
    first = next(exposures, None)
    return f" (It did not run as root, because {first}.)" if first else ""


def is_unprivileged(user: str) -> bool:
    try:
        return uid_of(user) != 0
    except KeyError:
        return False


def uid_of(user: str) -> int:
    return int(user) if user.isdigit() else pwd.getpwnam(user).pw_uid
