"""An engine that inferfleet builds: a venv with engine_packages."""

from __future__ import annotations

from pathlib import Path

from . import folders
from .host_runtime import HostRuntime, Layout
from .interpreter import Interpreter
from .runtime import BuildNeeds, Request


class Venv(HostRuntime):
    fix_for_no_vllm = "Add it to engine_packages"

    def needs(self, request: Request) -> BuildNeeds | None:
        base = self.base(request)
        is_built = request.recipe is None or folders.choose(self.key(request, base))[1]
        return None if is_built else self.build_needs(request, base)

    def layout(self, request: Request, base: Interpreter, root: Path, site: str) -> Layout:
        # The vendor's PYTHONPATH would otherwise hide the venv's packages.
        return Layout(str(root / "bin/python"), str(root), [site] if request.env.get("PYTHONPATH") else [])
