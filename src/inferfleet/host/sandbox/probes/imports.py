"""Imports modules in the order of a starting engine: the platform, the plugins, then the rest."""

from __future__ import annotations

import functools
import importlib
import importlib.metadata
import importlib.util
import os
import sys
import traceback
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from .isolation import isolated

_FORMS = {
    "import {name}": "import {name}; import sys; module = sys.modules['{name}']",
    "importlib.import_module('{name}')": "import importlib; module = importlib.import_module('{name}')",
    "from {parent} import {leaf}": "from {parent} import {leaf} as module",
}


def answer(checks: list[dict[str, str]], seconds: int) -> list[str]:
    """For each check, what is wrong or nothing."""
    start = _attempt(_start_engine)
    problems = [""] * len(checks)
    # Forms are tried while they are still the first import. `resolves` comes last, to see what `imports` pulled in.
    for kind in ("platform", "redirect", "imports", "resolves"):
        for index, check in enumerate(checks):
            if check["kind"] != kind:
                continue
            name, to = check["name"], check["to"]
            if kind == "platform":
                problems[index] = start or _attempt(_platform, name)
            elif kind == "redirect":
                problems[index] = _in_every_form(name, to, seconds)
            elif kind == "imports":
                problems[index] = _attempt(_imports, name)
            else:
                problems[index] = _attempt(_resolves, name, to)
            if start and problems[index] and kind != "platform":
                problems[index] += f" Before that, the engine's own start failed: {start}"
    return problems


def _attempt(trial: Callable[..., str], *arguments: str) -> str:
    try:
        return trial(*arguments)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever it is, it is the answer
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
        if isinstance(error, ImportError):
            # Its last frame would be the vendor's import hook.
            frames = [frame for frame in frames if frame.name == "<module>"]
        place = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        return f"{type(error).__name__}: {error}{place}."


def _start_engine() -> str:
    if importlib.util.find_spec("vllm") is not None:
        if importlib.util.find_spec("vllm.platforms") is not None:
            getattr(importlib.import_module("vllm.platforms"), "current_platform", None)
        if importlib.util.find_spec("vllm.plugins") is not None:
            getattr(importlib.import_module("vllm.plugins"), "load_general_plugins", lambda: None)()
    return ""


def _platform(wanted: str) -> str:
    """`wanted` is a plugin's entry point name, or the platform's class."""
    active = type(importlib.import_module("vllm.platforms").current_platform)
    active_name = f"{active.__module__}.{active.__qualname__}"
    if wanted.replace(":", ".") in (active_name, active.__qualname__):
        return ""
    points = (point for distribution in importlib.metadata.distributions() for point in distribution.entry_points)
    for point in (point for point in points if point.group == "vllm.platform_plugins"):
        if wanted == point.name or _top(wanted) == _top(point.value):
            if wanted == point.name and _top(active_name) == _top(point.value):
                return ""
            # vLLM discards the error of a plugin that fails to register.
            return f"the active platform is {active_name}. The plugin {point.name} says: {_attempt(_register(point))}"
    return f"the active platform is {active_name}, and no installed plugin offers {wanted}."


def _top(name: str) -> str:
    return name.replace(":", ".").partition(".")[0]


def _register(point: Any) -> Callable[[], str]:
    return lambda: f"{point.load()()!r}. Check VLLM_PLUGINS, and that it sees the cards."


def _imports(name: str) -> str:
    __import__(name)
    return ""


def _resolves(name: str, to: str) -> str:
    # A hook that replaces `__import__` never sees `importlib.import_module`.
    was_loaded = name in sys.modules
    __import__(name)
    if sys.modules[name].__name__ != to:
        got = getattr(sys.modules[name], "__file__", None) or sys.modules[name].__name__
        if hidden := _attempt(_imports, to):
            return f"it is {got}, because {to} does not import: {hidden}"
        if was_loaded:
            return f"it is {got}, which was imported before the hook or in a form that the hook misses. Use `redirect`."
        return f"it is {got}: no hook swaps it. Check that the plugin is active, or use `redirect`."
    if holder := _holder_of_stock(name):
        return f"{holder} is still the stock one, imported before the hook or in a form that it misses. Use `redirect`."
    return ""


def _holder_of_stock(name: str) -> str:
    """A hook that overwrites `sys.modules` leaves the stock module with whoever imported it before."""
    replacement = sys.modules[name]
    for holder, module in list(sys.modules.items()):
        if _top(holder) == _top(name) and type(module) is ModuleType and module is not replacement:
            for attribute, value in list(vars(module).items()):
                if type(value) is ModuleType:
                    is_stock = value.__name__ == name
                else:
                    is_defined = issubclass(type(value), (type, FunctionType)) and value.__module__ == name
                    is_stock = is_defined and vars(replacement).get(value.__name__, value) is not value
                if is_stock:
                    return f"{holder}.{attribute}"
    return ""


def _in_every_form(name: str, to: str, seconds: int) -> str:
    if os.environ.get("INFERFLEET_REDIRECTS", "").lower() in ("off", "0", "false", "no"):
        return ""
    parent, _, leaf = name.rpartition(".")
    for form, code in list(_FORMS.items())[: 3 if parent else 2]:
        form, code = (text.format(name=name, parent=parent, leaf=leaf) for text in (form, code))
        if problem := isolated(functools.partial(_attempt, _gives, code, to), seconds):
            return f"`{form}`: {problem}"
    return ""


def _gives(code: str, to: str) -> str:
    scope: dict[str, Any] = {"__name__": "inferfleet_check"}
    exec(code, scope)
    wanted = importlib.import_module(to)
    # By namespace, since the name may be held by a stand-in, or `to` be redirected in its turn.
    return "" if vars(scope["module"]) is vars(wanted) else f"it gives {scope['module'].__name__}."
