"""Loads shared libraries as the engine would."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.machinery
import importlib.util
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .isolation import isolated


def answer(libraries: dict[str, str | None], seconds: int) -> dict[str, str]:
    """For each library that fails, why."""

    def failures(paths: list[str]) -> dict[str, str]:
        results = {path: isolated(functools.partial(_load, path, libraries[path]), seconds) for path in paths}
        return {path: problem for path, problem in results.items() if problem}

    # The engine has imported torch and its own package by then, and these may bring what a library needs.
    # Both are slow, so they wait until a library calls for them.
    notes = _import(["torch"]) if any(map(_mentions_torch, libraries)) else {}
    failed = failures(list(libraries))
    if failed:
        packages = {module.partition(".")[0] for module in map(libraries.get, failed) if module and "." in module}
        notes.update(_import(["torch", *sorted(packages)]))
        failed = failures(list(failed))
    return {path: problem + "".join(notes.values()) for path, problem in failed.items()}


def _mentions_torch(path: str) -> bool:
    if not os.access(path, os.R_OK):
        return False
    window = b""
    with open(path, "rb") as stream:
        while chunk := stream.read(1 << 20):
            window = window[-8:] + chunk
            if b"libtorch" in window or b"libc10" in window:
                return True
    return False


def _import(names: list[str]) -> dict[str, str]:
    """A note for each that is installed and does not import. It is tried apart first, as it may load the library."""
    notes = {}
    for name in names:
        if importlib.util.find_spec(name) is not None:
            problem = isolated(functools.partial(_import_one, name), 300)
            if problem:
                notes[name] = f" (`import {name}` fails too: {problem})"
            else:
                _import_one(name)
    return notes


def _import_one(name: str) -> str:
    importlib.import_module(name)
    return ""


def _load(path: str, module: str | None) -> str:
    try:
        library = ctypes.CDLL(path, os.RTLD_NOW)
    except OSError as error:
        return str(error).replace(f"{path}: ", "")
    if module and hasattr(library, f"PyInit_{module.rpartition('.')[2]}"):
        loader = importlib.machinery.ExtensionFileLoader(module, path)
        spec = importlib.machinery.ModuleSpec(module, loader, origin=path)
        loader.exec_module(importlib.util.module_from_spec(spec))
    return ""
