"""A dry run's diff where the engine is yet to be built: each step as its bundle gives it."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...host.base.results import Diff
from ...host.patch.shapes import Bundle
from .blobs import Blobs
from .delivery import Sources, compile_all

LARGEST_TEXT = 1 << 20


def diffs(bundles: Sequence[Bundle], local: Sources) -> Iterator[Diff]:
    blobs = compile_all(map(Path, local["bundles"]), ())[1]
    for step in (step for bundle in bundles for step in bundle["steps"]):
        yield {"prepared": f"planned: {step['label']}\n"}
        if step["kind"] == "replace":
            yield _edit(step["target"], step["old"].rstrip("\n") + "\n", step["new"].rstrip("\n") + "\n")
        elif step["kind"] == "copy":
            yield from (_edit(name, "", _text(blobs, file["blob"])) for name, file in step["files"].items())
        elif step["kind"] == "diff":
            yield {"prepared": f"the diff of {step['label']}\n{_text(blobs, step['blob'])}"}


def _edit(name: str, before: str, after: str) -> Diff:
    header = f"{name}, in an engine that is yet to be built"
    return {"before_header": header, "after_header": header, "before": before, "after": after}


def _text(blobs: Blobs, digest: str) -> str:
    blobs.copy(digest, stream := io.BytesIO())
    content = stream.getvalue()
    is_text = len(content) <= LARGEST_TEXT and b"\0" not in content
    return content.decode(errors="replace") if is_text else f"{len(content)} bytes\n"
