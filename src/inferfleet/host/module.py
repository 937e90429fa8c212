"""The beginning and the ending that every Ansible module shares. It is the only file of ours that Ansible ships.

Shipping the whole package would make the controller parse it for each module, and the host compile it in each call.
So the action plugins name it by hash, and send it only to a host that has no compiled copy.
"""

from __future__ import annotations

import atexit
import base64
import contextlib
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Mapping

CODE_CACHE = Path("/var/cache/inferfleet")
# A module reads its copy until it ends, and may be the work of a controller with another version.
KEPT_COPIES = 3
CODE_OPTIONS: dict[str, Any] = {"code": {"type": "dict"}, "code_archive": {"type": "str", "no_log": True}}


def load_code(module: Any) -> Path:
    """Make `inferfleet` importable and return its zipapp, or exit `module` to ask for it."""
    # A hardened host's umask would hide what we create from the service's user.
    os.umask(0o022)
    code, archive = module.params.pop("code"), module.params.pop("code_archive")
    if code is None:
        module.fail_json(
            msg="This module needs its action plugin. Set action_plugins as inferfleet's ansible.cfg does."
        )
    try:
        zipapp = _kept(code["sha256"]) or (archive and _receive(base64.b64decode(archive), **code))
    except OSError as error:
        module.fail_json(msg=f"cannot store inferfleet's own code: {error}")
    if not zipapp:
        module.exit_json(changed=False, needs_code=True)
    sys.path.insert(0, str(zipapp))
    return Path(zipapp)


def finish(module: Any, work: Callable[[], Mapping[str, Any]]) -> None:
    """Exit `module` with the result of `work`, whose `warnings` become Ansible's, or with its error."""
    from inferfleet.host.base.errors import FleetError

    try:
        result = dict(work())
    except (FleetError, OSError) as error:
        module.fail_json(msg=str(error))
    else:
        for warning in result.pop("warnings", ()):
            module.warn(warning)
        module.exit_json(**{"changed": False, **result})


def _cached_as(sha256: str, content: bytes) -> Path:
    """The name vouches for the content, so a damaged copy is passed over."""
    return CODE_CACHE / f"{sha256[:32]}-{sys.implementation.cache_tag}-{hashlib.sha256(content).hexdigest()[:32]}.pyz"


def _is_ours(path: Path) -> bool:
    status = path.stat()
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & 0o022


def _kept(sha256: str) -> Path | None:
    for path in CODE_CACHE.glob(f"{sha256[:32]}-*.pyz"):
        if _is_ours(CODE_CACHE) and _is_ours(path) and path == _cached_as(sha256, path.read_bytes()):
            return path
    return None


def _receive(archive: bytes, sha256: str, keep: bool) -> Path:
    scratch = Path(tempfile.mkdtemp(prefix="inferfleet-"))
    atexit.register(shutil.rmtree, scratch)
    zipapp = scratch / "inferfleet.pyz"
    zipapp.write_bytes(archive)
    if keep and os.access(CODE_CACHE.parent, os.W_OK) and (not CODE_CACHE.exists() or _is_ours(CODE_CACHE)):
        _add_bytecode(zipapp)
        _keep(zipapp, sha256)
    return zipapp


def _add_bytecode(zipapp: Path) -> None:
    """Python of another version passes over it, to the source."""
    import py_compile
    import zipfile

    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    with zipfile.ZipFile(zipapp, "a") as archive:
        for name in archive.namelist():
            source = archive.extract(name, zipapp.parent)
            py_compile.compile(source, f"{source}c", name, doraise=True, invalidation_mode=mode)
            archive.writestr(zipfile.ZipInfo(f"{name}c"), Path(f"{source}c").read_bytes())


def _keep(zipapp: Path, sha256: str) -> None:
    CODE_CACHE.mkdir(exist_ok=True)
    others = {}
    for path in CODE_CACHE.glob("*.pyz"):
        # The folders here are the servers' caches. Another call may be pruning too.
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and not path.name.startswith(sha256[:32]):
                others[path] = path.stat().st_mtime
    for path in sorted(others, key=others.__getitem__, reverse=True)[KEPT_COPIES - 1 :]:
        path.unlink(missing_ok=True)
    # Several hosts' tasks may be delegated here at once, and one may be reading it.
    written = shutil.copyfile(zipapp, CODE_CACHE / f".{os.getpid()}")
    written.replace(_cached_as(sha256, zipapp.read_bytes()))
