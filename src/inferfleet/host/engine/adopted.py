"""An engine that the vendor or the site has installed. engine_packages go into a folder ahead of it on its path."""

from __future__ import annotations

import os
from pathlib import Path

from ..base import distributions
from .host_runtime import HostRuntime, Layout
from .interpreter import Interpreter
from .runtime import BuildNeeds, Request


class Adopted(HostRuntime):
    fix_for_no_vllm = "Name the interpreter that has the vendor's vLLM"

    def needs(self, request: Request) -> BuildNeeds | None:
        # The driver's installer may yet bring or replace this engine, so no earlier build counts.
        if not os.path.exists(request.python) or request.recipe is None:
            return None
        return self.build_needs(request, self.base(request))

    def is_awaited(self, request: Request, base: Interpreter) -> bool:
        return request.may_be_absent and not base.vllm

    def key_inputs(self, base: Interpreter) -> list[object]:
        # Which dependencies go ahead of the engine depends on what it has.
        watched = distributions.observe(base.path, distributions.needed_by_vllm(base.path))
        return [sorted(os.path.basename(path) for path in watched)]

    def layout(self, request: Request, base: Interpreter, root: Path, site: str) -> Layout:
        return Layout(request.python, base.prefix, [site], underlay=base.path)
