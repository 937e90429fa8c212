"""A user's own folder. Its files name the installed project only by links, so they suit any controller and version."""

from __future__ import annotations

import configparser
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from ...host.base.errors import InputError
from ..base.project import PACKAGE, ROOT

LINKS = ".inferfleet"
PATH_SETTING = re.compile(r"^(roles_path|library|module_utils|\w+_plugins) = (.+)$", re.MULTILINE)
PLAYBOOK = """\
---
- name: Run inferfleet's {name}
  ansible.builtin.import_playbook: >-
    {{{{ '{folder}/{name}.yml' if (playbook_dir ~ '/{folder}') is exists
    else undef('This folder is not linked to the installed inferfleet. Run `inferfleet init .` in it.') }}}}
"""
BUNDLES_NOTE = f"""\
Each folder here that has a `bundle.yml` is a bundle, which `patch_bundles` takes by name. See
`{LINKS}/docs/bundles.md`, and the shipped ones in `{LINKS}/bundles/`.
"""


class SetUp(TypedDict):
    created: list[str]
    kept: list[str]
    findings: list[str]


def set_up(folder: Path) -> SetUp:
    """Link `folder` to this install, and write the files that it lacks."""
    if (folder / "src/inferfleet/controller").is_dir():
        raise InputError(f"{folder} is a checkout of inferfleet, which works as it is. Name a folder of your own.")
    _link(folder / LINKS)
    files = _files()
    # Once there is an inventory, a missing example is one that the user deleted.
    if not any(os.path.lexists(folder / name) for name in ("inventory", "ansible.cfg")):
        files |= {str(path.relative_to(ROOT)): path.read_text() for path in sorted(ROOT.glob("inventory/**/*.yml"))}
    created = [name for name in files if not os.path.lexists(folder / name)]
    for name in created:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as stream:
            stream.write(files[name])
    findings = list(_missing_settings(folder / "ansible.cfg", files["ansible.cfg"]))
    return {"created": created, "kept": [name for name in files if name not in created], "findings": findings}


def _link(links: Path) -> None:
    ours = links / "src/inferfleet"
    if os.path.lexists(links) and not ours.is_symlink():
        raise InputError(f"{links} is not as inferfleet made it; a copy may have followed its links. Remove it.")
    ours.parent.mkdir(parents=True, exist_ok=True)
    named = [value for _, value in PATH_SETTING.findall((ROOT / "ansible.cfg").read_text()) if value != "src"]
    targets = {links / name: ROOT / name for name in (*named, "bundles", "docs", "examples", "playbooks")}
    for link, target in {ours: PACKAGE, **targets}.items():
        if link.is_symlink():
            link.unlink()
        link.symlink_to(target)
    (links / ".gitignore").write_text("*\n")


def _files() -> dict[str, str]:
    playbooks = sorted(path.stem for path in ROOT.glob("playbooks/*.yml") if path.stem != "converge")
    return {
        "ansible.cfg": f"# {LINKS}/ links to the installed inferfleet. `inferfleet init .` makes it anew.\n"
        + PATH_SETTING.sub(rf"\1 = {LINKS}/\2", (ROOT / "ansible.cfg").read_text()),
        "site.yml": PLAYBOOK.format(name="converge", folder=f"{LINKS}/playbooks"),
        **{f"playbooks/{name}.yml": PLAYBOOK.format(name=name, folder=f"../{LINKS}/playbooks") for name in playbooks},
        "bundles/README.md": BUNDLES_NOTE,
        ".gitignore": "/.venv/\n/artifacts/\n/build/\n",
    }


def _missing_settings(config: Path, wanted: str) -> Iterator[str]:
    """The paths that a user's older or unrelated ansible.cfg must gain."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";",))
    try:
        parser.read_string(config.read_text(encoding="utf-8-sig", errors="replace"), str(config))
    except configparser.Error as error:
        raise InputError(str(error)) from error
    for setting, path in PATH_SETTING.findall(wanted):
        if path not in map(os.path.normpath, parser.get("defaults", setting, fallback="").split(":")):
            yield f"{config}: add {path} to {setting} under [defaults]. A colon separates several paths."
