"""Swapping one module for another, by putting a stub in its place.

Every import form, every worker process and every route to the install ends at the module's own file. An import hook
misses some of them, and a `.pth` file does not run for an install on PYTHONPATH.
"""

from __future__ import annotations

import inspect
from typing import Callable, Mapping

from ...base.errors import FleetError, InputError
from . import stub

_MARK = b"# Managed by inferfleet: this module is redirected."


def edits(redirects: Mapping[str, str], read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """The files to write, by target. `read` gives a target's staged content, or None."""
    files = {}
    for module, replacement in redirects.items():
        if replacement == module:
            raise InputError(f"{module} is redirected to itself. Name another module in `to`.")
        stem = module.replace(".", "/")
        for target in (f"{stem}/__init__.py", f"{stem}.py"):
            if (source := read(target)) is not None:
                break
        else:
            raise FleetError(f"cannot redirect {module}: this install has no {stem}.py. Check the name and `requires`.")
        if not source.startswith(_MARK):
            files[f"{target}.stock"] = source
        files[target] = f"{inspect.getsource(stub)}\n\n_inferfleet_redirect(globals(), {replacement!r})\n".encode()
    return files
