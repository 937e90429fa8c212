"""Run a mixed, patched vLLM fleet from one Ansible inventory.

Every name that a release has defined stays importable, through the two tables here. They are in this file because
Ansible and Mitogen ship it with each module, and nothing else of the package.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

__version__ = "0.1.0"


def _moved(source: str, target: str, names: str) -> dict[str, str]:
    return {f"{source}.{name}": f"{target}.{name}" for name in names.split()}


# A package takes its modules with it, so these are listed under its new name.
_MODULES = {
    **_moved("host", "host.base", "accounts artifacts errors files layout process python_paths records trust"),
    **_moved("host", "host.status", "contents details disk_proof survey"),
    **_moved("host.driver", "host.vendors", "job kernel"),
    **_moved("host.patch", "host.sandbox", "content mounts probes scope"),
    **_moved("controller", "controller.base", "action project variables zipapp"),
    **_moved("controller", "controller.inventory", "drafts fleet_folder invocation monitoring routes"),
    **_moved("controller", "controller.release", "desired spans units"),
    "host.accelerator": "host.vendors",
    "host.engine.distributions": "host.base.distributions",
    "host.engine.release": "host.engine.api",
    "host.model_config": "host.model.config",
    "host.model_defaults": "host.model.defaults",
    "host.patch.census": "host.patch.targets",
    "host.patch.overlay": "host.sandbox",
    "host.preflight.asking": "host.preflight.engine_probe",
    "host.rollout.capacity": "host.base.capacity",
    "host.sandbox.room": "host.sandbox.overlay",
    "host.sandbox.script": "host.patch.script_effect",
    "host.serve.likeness": "host.serve.group_identity",
    "host.serve.metrics": "host.status.metrics",
    "host.serve.processes": "host.base.procfs",
    "host.serve.secrets": "host.base.secrets",
    "host.serve.switch": "host.rollout.switch",
    "host.serve.systemd": "host.base.systemd",
    "host.vllm_flags": "host.base.vllm_flags",
    "controller.flags": "controller.settings.flags",
    "controller.report.account": "controller.report.summary",
    "controller.settings.base": "controller.base.schema",
    "controller.supply.stocking": "controller.supply.prefetch",
}
# By today's name of the module that has lost them. Without a dot, the new name is in the same module.
_NAMES = {
    "host.driver.units": {name: f"host.base.systemd.{name}" for name in ("FOLDERS", "exists")},
    "host.engine.api": {name: f"host.engine.host_runtime.{name}" for name in ("MAX_NAMED_FILES", "observe")},
    "host.patch.state": {"Known": "InstallRecord"},
    "host.patch.targets": {"Census": "Targets"},
    "host.sandbox": {
        "ask": "host.sandbox.probing.ask",
        **{name: f"host.patch.script_effect.{name}" for name in ("Effect", "run_script")},
    },
    "host.sandbox.overlay": {"Room": "Sandbox", "in_room": "in_sandbox"},
    "host.serve.watchdog": {"Look": "HealthSample"},
    "controller.supply.delivery": {"Courier": "Transfer", "parcels": "batches"},
    "controller.supply.prefetch": {"stock": "for_host", "stock_controller": "for_controller"},
}


def _current(module: str) -> str:
    parent, _, child = module.rpartition(".")
    name = f"{_current(parent)}.{child}" if parent else child
    return _MODULES.get(name, name)


class _FormerNames:
    """The finder and loader of the modules in the tables. A moved module is the same object under both names."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        module = name[len(__name__) + 1 :]
        if _current(module) != module:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path) if module in _NAMES else None
        if spec:
            spec.loader_state, spec.loader = spec.loader, self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        spec, name = module.__spec__, module.__name__[len(__name__) + 1 :]
        if spec.loader_state is None:
            sys.modules[spec.name] = _module(_current(name))
            return

        def former(attribute: str) -> object:
            if attribute not in _NAMES[name]:
                raise AttributeError(f"module {spec.name!r} has no attribute {attribute!r}")
            home, _, current = _NAMES[name][attribute].rpartition(".")
            return getattr(_module(home or name), current)

        module.__getattr__ = former
        spec.loader = module.__loader__ = spec.loader_state
        # Before Python 3.10, a zipapp's loader has no exec_module.
        exec(spec.loader.get_code(spec.name), vars(module))


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


sys.meta_path.insert(0, _FormerNames())
