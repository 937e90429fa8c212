"""Rewrites the tables of reference.md from the roles' argument specs: `make docs`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from inferfleet.controller.base.project import ROOT
from inferfleet.controller.release.desired import ALL_SETTINGS

PAGE = Path(__file__).with_name("reference.md")
MARK = "<!-- `make docs` writes the rest, from roles/*/meta/argument_specs.yml. -->\n"


def page() -> str:
    roles = dict.fromkeys([*ALL_SETTINGS, *sorted(path.name for path in ROOT.glob("roles/*"))])
    return PAGE.read_text().partition(MARK)[0] + MARK + "".join(f"{line}\n" for role in roles for line in _table(role))


def _table(role: str) -> Iterator[str]:
    entries = yaml.safe_load((ROOT / "roles" / role / "meta/argument_specs.yml").read_text())["argument_specs"]
    options = {name: option for entry in entries.values() for name, option in entry.get("options", {}).items()}
    # What an entry point requires, its caller passes.
    names = [name for name, option in options.items() if not option.get("required")]
    if names:
        yield from ("", f"### {role}", "", "| Variable | Type | Default | Meaning |", "|---|---|---|---|")
        yield from (_row(name, options[name]) for name in names)


def _row(name: str, option: dict[str, Any]) -> str:
    default, description = option.get("default"), option["description"]
    text = description if isinstance(description, str) else " ".join(description)
    text = re.sub(r"\bC\(([^)]*)\)", r"`\1`", text)
    text = re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](\1)", text)
    if "choices" in option:
        text = f"One of {', '.join(f'`{choice}`' for choice in option['choices'])}. {text}"
    shown = "" if default in (None, "") else f"`{default if isinstance(default, str) else json.dumps(default)}`"
    cells = (f"`{name}`", option["type"].replace("raw", "any"), shown, text.replace("|", r"\|"))
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(page())
