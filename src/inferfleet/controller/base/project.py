"""Where inferfleet's Ansible project is: around the package in a checkout, and inside it in a wheel."""

from __future__ import annotations

from pathlib import Path

from ...host.base.errors import FleetError
from ...host.base.files import sha256_file, sha256_json

PACKAGE = Path(__file__).resolve().parents[2]
ROOT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent.parent
CODE_FOLDERS = ("action_plugins", "filter_plugins", "library", "roles")


def _digest(root: Path) -> str:
    """The same for a checkout and for its wheel."""
    package = root.parent if (root.parent / "controller").is_dir() else root / "src/inferfleet"
    folders = [package / "controller", package / "host", *(root / name for name in CODE_FOLDERS)]
    files = [package / "__init__.py", *(path for folder in folders for path in sorted(folder.rglob("*")))]
    return sha256_json([sha256_file(path) for path in files if path.suffix in {".py", ".yml", ".j2"}])


# Ansible imports an action before it forks for each host, so this is done once a run.
CODE_DIGEST = _digest(ROOT)


def require_same_code(plugin: Path) -> None:
    """Refuse a run whose roles and plugins are of another version than the package that they import."""
    root = plugin.resolve().parent.parent
    if root != ROOT and _digest(root) != CODE_DIGEST:
        raise FleetError(
            f"The roles in {root} are not those of the inferfleet that this ansible-playbook imports, {PACKAGE}. "
            "Use the ansible-playbook of the same install, or run `inferfleet init .` to link your folder to this one."
        )
