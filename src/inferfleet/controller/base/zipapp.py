"""The host-side package as one file, for modules and for what runs without Ansible."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping

from .project import PACKAGE

ENTRY = "import sys\nfrom inferfleet.host.__main__ import main\nsys.exit(main())\n"


def build(
    entry: str = ENTRY, data: Mapping[str, bytes] | None = None, compression: int = zipfile.ZIP_DEFLATED
) -> bytes:
    """The same sources give the same bytes."""
    sources = [PACKAGE / "__init__.py", *sorted((PACKAGE / "host").rglob("*.py"))]
    members = {"__main__.py": entry.encode()} | {str(p.relative_to(PACKAGE.parent)): p.read_bytes() for p in sources}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {**members, **(data or {})}.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()
