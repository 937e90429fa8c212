"""The host's user accounts."""

from __future__ import annotations

import pwd


def exists(user: str) -> bool:
    try:
        pwd.getpwnam(user)
    except KeyError:
        return False
    return True
