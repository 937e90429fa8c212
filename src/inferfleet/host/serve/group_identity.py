"""What must be equal on all members of a group, in a form that the controller can compare."""

from __future__ import annotations

import os
from collections import defaultdict

from ..base import distributions, layout
from ..base.files import sha256_json
from ..patch import api as patch
from .release import Release

# A difference is named as far down as `vllm/attention`. One hash for each file would slow every later task.
NAMED_DEPTH = 2


def as_recorded(release: Release) -> dict[str, str]:
    span, hashes = release.span, release.identity["hashes"]
    return {
        "the vendor": release.vendor,
        **{f"the {role}_* variables or their files": f"sha256:{hashes[role]}" for role in ("engine", "patch")},
        **{f"the address of {host}": ip for host, ip in zip(span["hosts"], span["ips"])},
    }


def as_staged(release: Release) -> dict[str, str]:
    """The versions that vLLM depends on, and the bytes of vLLM and of all that is patched, as after the switch."""
    if container := release.engine.get("container"):
        return {"the back end": release.span["backend"], "the image with its patches": container["layer"]["key"]}
    installed = distributions.visible(release.engine["sites"])
    versions = {
        f"the version of {name}": distributions.version(installed[name]) or ""
        for name in {*release.engine["names"], "ray"} & installed.keys()
    }
    parts = defaultdict(list)
    for name, digest in sorted(patch.staged_contents(layout.PATCH_STATE, release.patch_request).items()):
        parts[os.path.join(*name.parts[:NAMED_DEPTH])].append([str(name), digest])
    hashes = {part: f"sha256:{sha256_json(files)[:16]}" for part, files in parts.items()}
    return {"the back end": release.span["backend"], **versions, **hashes}
