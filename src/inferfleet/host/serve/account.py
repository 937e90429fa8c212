"""What roles/serve/tasks/account.yml makes: the default user, and the servers' working directory."""

from __future__ import annotations

import stat

from ..base.accounts import exists
from ..base.errors import Finding
from .paths import WORKING_DIRECTORY

DEFAULT_USER = "inferfleet"


def is_made() -> bool:
    return exists(DEFAULT_USER) and not findings()


def findings() -> list[Finding]:
    status = WORKING_DIRECTORY.stat() if WORKING_DIRECTORY.is_dir() else None
    if status and (status.st_uid, stat.S_IMODE(status.st_mode)) == (0, 0o755):
        return []
    return [Finding("unit", str(WORKING_DIRECTORY), "is the servers' working directory, and must be root's, mode 755")]
