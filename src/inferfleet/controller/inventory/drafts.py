"""A drafted host's variables, as a file for host_vars/, and the bundle of its edits."""

from __future__ import annotations

import base64
import re
import tempfile
from pathlib import Path

import yaml

from ...host.base.errors import FleetError
from ...host.base.files import sha256_json
from ...host.serve.container_edits import Edits
from ...host.serve.drafts import DraftVariables
from ..base.variables import plain

HEADER = "# Drafted from running servers. Review it, and define each vault_* variable.\n"


class _Dumper(yaml.SafeDumper):
    pass


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    # Ansible would render a chat template that was passed as a flag.
    return dumper.represent_scalar("!unsafe", text) if re.search(r"\{[{%#]", text) else dumper.represent_str(text)


def _mapping(dumper: yaml.SafeDumper, mapping: dict[str, object]) -> yaml.Node:
    if mapping.keys() == {"vault"}:
        return dumper.represent_str(f"{{{{ {mapping['vault']} }}}}")
    return dumper.represent_dict(mapping)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _mapping)


def to_yaml(variables: DraftVariables) -> str:
    return HEADER + yaml.dump(
        plain(variables), Dumper=_Dumper, sort_keys=False, allow_unicode=True, explicit_start=True
    )


def bundle_path(folder: Path, host: str, edits: Edits) -> Path:
    """Named by its content, so that a later run overwrites nothing that the user has changed in it."""
    return folder.absolute() / f"{host}-edits-{sha256_json(plain(edits))[:8]}"


def write_bundle(path: Path, edits: Edits) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    manifest = {"description": "Captured from a hand-started container", "steps": plain(edits["steps"])}
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "bundle")
        draft.mkdir()
        for name, content in edits["files"].items():
            if not (file := (draft / name).resolve()).is_relative_to(draft.resolve()):
                raise FleetError(f"the host names the file {name}, which is outside the bundle.")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(base64.b64decode(content))
        (draft / "bundle.yml").write_text(yaml.safe_dump(manifest, sort_keys=False, allow_unicode=True), "utf-8")
        draft.rename(path)
