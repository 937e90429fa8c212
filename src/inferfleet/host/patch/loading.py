"""The trial of libraries before the switch. Patched code often swallows an ImportError, so nothing later would tell."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

from ..base.errors import FleetError
from ..sandbox import probing
from ..sandbox.content import Changes
from ..sandbox.probes import libraries as probe
from ..sandbox.scope import Service

LIBRARY_SECONDS = 60
TOTAL_SECONDS = 900
_FIXES = {
    "Permission denied": "Let the service's user read it and the folders above it.",
    "cannot open shared object file": "Install that library, or add its folder to the service's LD_LIBRARY_PATH.",
    "undefined symbol": "Rebuild it against this install's Python, torch and toolkit.",
    "version `GLIBC": "Rebuild it on a system no newer than this host.",
    "version `CXXABI": "Rebuild it on a system no newer than this host.",
}


def try_libraries(libraries: Mapping[Path, str | None], *, service: Service, changes: Changes) -> None:
    """Load each library at its final path in the staged view. The values are module names, such as `vllm.fused_ops`."""
    if not libraries:
        return
    by_path = {str(path): module for path, module in libraries.items()}
    failures = probing.ask(probe, service, changes, TOTAL_SECONDS, libraries=by_path, seconds=LIBRARY_SECONDS)
    if failures:
        lines = (f"{path} does not load: {problem}. {_fix(problem)}".strip() for path, problem in failures.items())
        raise FleetError("\n".join(lines))


def _fix(problem: str) -> str:
    return next((fix for sign, fix in _FIXES.items() if sign in problem), "")
