"""An interpreter's own account of its paths, and of where it would find packages. It imports none of them."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import site
import sys


def answer(packages: list[str], engine: bool = False) -> dict[str, object]:
    with open("/proc/self/exe", "rb") as binary:
        header = binary.read(20)
    facts = {
        "machine": int.from_bytes(header[18:20], sys.byteorder),
        "abi": sys.implementation.cache_tag,
        "suffixes": importlib.machinery.EXTENSION_SUFFIXES,
        "path": [os.path.abspath(entry) for entry in sys.path],
        "sites": site.getsitepackages(),
        "is_isolated_venv": sys.base_prefix not in site.PREFIXES,
        "prefix": sys.prefix,
        "origins": {name: _origin(name) for name in packages},
        **({"engine": _as_an_engine()} if engine else {}),
    }
    # `python -m` starts with the working directory first.
    sys.path.insert(0, os.getcwd())
    return {**facts, "origins_from_cwd": {name: _origin(name) for name in packages}}


def _as_an_engine() -> dict[str, object]:
    spec = importlib.util.find_spec("vllm")
    origin = spec.origin if spec and spec.has_location else None
    closed = []
    for parent, folders, files in os.walk(os.path.dirname(origin)) if origin else ():
        folders[:] = [name for name in folders if name != "__pycache__"]
        paths = [os.path.join(parent, name) for name in folders + files]
        closed += [path for path in paths if os.path.exists(path) and not os.access(path, os.R_OK)]
    return {
        "platform": {
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "machine": os.uname().machine,
            "glibc": str(os.confstr("CS_GNU_LIBC_VERSION")).split()[1],
        },
        "prefix": sys.prefix,
        "path": sys.path[:],
        "vllm": origin,
        "unreadable": closed,
        "has_ensurepip": importlib.util.find_spec("ensurepip") is not None,
    }


def _origin(name: str) -> str | None:
    # A .pth file may have imported it already.
    loaded = sys.modules.pop(name, None)
    spec = importlib.util.find_spec(name)
    if loaded:
        sys.modules[name] = loaded
    if spec is None:
        return None
    return next(iter(spec.submodule_search_locations or []), spec.origin)
