"""Ways of calling a playbook that Ansible allows, but that would end green with work left undone."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ...host.base.errors import InputError

# Molecule skips these in every run.
MOLECULE_TAGS = {"notest", "molecule-notest", "molecule-idempotence-notest"}


def require_whole_plays(options: Mapping[str, Any], tags: Collection[str]) -> None:
    """`options` are ansible-playbook's, and `tags` those that may be chosen or skipped."""
    for option in ("start_at_task", "step"):
        if options.get(option):
            raise InputError(
                f"--{option.replace('_', '-')} could leave a host half switched or drained. Run the whole playbook: "
                "it takes up where an interrupted run stopped."
            )
    for option, also in (("tags", {"all"}), ("skip_tags", MOLECULE_TAGS)):
        if unknown := sorted(set(options.get(option, ())) - {*tags, *also}):
            known = f"Its tags are {', '.join(tags)}" if tags else "It has none"
            raise InputError(
                f"--{option.replace('_', '-')}: this playbook has no tag {unknown[0]!r} to choose or skip. {known}, "
                "since a host changes as a whole. Name the tags of your own plays in inferfleet_own_tags."
            )


def require_variables_read(fleet: Path, inventories: Collection[Path]) -> None:
    """Ansible reads group_vars/ beside the playbook that holds the play, which a user's site.yml only imports."""
    folders = [source if source.is_dir() else source.parent for source in inventories]
    for name in ("group_vars", "host_vars"):
        unread = (fleet / name).resolve() not in {(folder / name).resolve() for folder in folders}
        if unread and any((fleet / name).glob("[!.]*")):
            raise InputError(f"Ansible ignores {fleet / name} in inferfleet's plays. Move it into the inventory.")
