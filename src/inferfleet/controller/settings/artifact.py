"""A checksummed file, such as a vendor's installer."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import unquote, urlsplit

from pydantic import Field, StringConstraints

from ...host.base.artifacts import FileFields
from ...host.base.errors import InputError
from ..base.schema import Context, Strict
from ..supply import urls

Sha256 = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*[0-9a-fA-F]{64}\s*$")]


class Artifact(Strict):
    src: str = Field(min_length=1)
    """A path on the controller, or an http(s) URL."""
    sha256: Sha256
    referer: str | None = None
    """For download sites that ask for this header."""

    def compile(self, context: Context, variable: str) -> FileFields:
        """Reads no file and uses no network."""
        if urls.is_url(self.src):
            if urlsplit(self.src).scheme not in ("http", "https"):
                raise InputError(f"{variable}: {urls.public(self.src)} is neither a path nor an http(s) URL.")
            source = urls.conceal(self.src, self.sha256)
            name = PurePosixPath(unquote(urlsplit(source).path)).name
        else:
            path = context.find(self.src, variable, within="artifacts")
            if not path.is_file():
                raise InputError(f"{variable}: {path} is not a file.")
            source, name = str(path.absolute()), path.name
        compiled: FileFields = {"name": name.lstrip(".") or "download", "sha256": self.sha256, "src": source}
        return {**compiled, "referer": self.referer} if self.referer else compiled
