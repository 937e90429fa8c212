"""A drafted host's variables, as a file for host_vars/."""

from __future__ import annotations

import re

import yaml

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
