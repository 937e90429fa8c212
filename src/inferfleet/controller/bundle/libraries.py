"""What a shared library's own bytes say about it, and whether they are the ones that were published."""

from __future__ import annotations

import re
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE

from ...host.base.errors import InputError
from ...host.patch.shapes import LibraryBuild

CHECKSUMS = "SHA256SUMS"
PYBIND_VERSION_CHECK = b"module was compiled for Python %s"
MAX_STRINGS_BYTES = 64 << 20


def is_library(name: str) -> bool:
    return re.search(r"\.so(\.\d+)*$", name) is not None


def describe_library(path: Path, name: str) -> LibraryBuild:
    """The machine and Python ABI that `path` is built for. `name` is the one that it is installed under."""
    try:
        with path.open("rb") as stream:
            elf = ELFFile(stream)
            size = path.stat().st_size
            segments = list(elf.iter_segments())
            if any(one["p_type"] == "PT_LOAD" and one["p_offset"] + one["p_filesz"] > size for one in segments):
                raise ELFError("it is cut short")
            dynamic = next((one for one in segments if one["p_type"] == "PT_DYNAMIC"), None)
            if elf["e_type"] != "ET_DYN" or dynamic is None:
                raise ELFError("it is another kind of ELF file")
            return {
                "machine": ENUM_E_MACHINE.get(elf["e_machine"], elf["e_machine"]),
                "abi": _abi(elf, name, [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]),
            }
    except (ELFError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is not an ELF shared library ({error}). "
            "It may be a Git LFS pointer or a broken download: fetch or build it again."
        ) from error


def _abi(elf: ELFFile, name: str, needed: list[str]) -> str | None:
    if tag := re.search(r"\.(cpython-\w+)-", name):
        return tag[1]
    for library in needed:
        if linked := re.match(r"libpython3\.(\d+t?)\.so", library):
            return f"cpython-3{linked[1]}"
    # A pybind11 module often has no tag in its name, but holds the version that it insists on.
    section = elf.get_section_by_name(".rodata")
    if section is not None and section["sh_size"] <= MAX_STRINGS_BYTES:
        strings = section.data()
        minors = set(re.findall(rb"(?<![!-~])3\.(\d\d?)\0", strings))
        if PYBIND_VERSION_CHECK in strings and len(minors) == 1:
            return f"cpython-3{minors.pop().decode()}"
    return None


def checksums_for(library: Path, listing: Path) -> set[str]:
    """What `listing` allows for a lone library. A list made in another folder names it with that folder's prefix."""
    sums = read_checksums(listing)
    if library in sums:
        return {sums[library]}
    moved = {path: digest for path, digest in sums.items() if path.name == library.name}
    moved = {path: digest for path, digest in moved.items() if not path.exists() or path.samefile(library)}
    nearest = {digest for path, digest in moved.items() if path.parent.name == library.parent.name}
    return nearest or set(moved.values())


def read_checksums(path: Path) -> dict[Path, str]:
    """The entries of a file in `sha256sum`'s format."""
    sums = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if entry := re.fullmatch(r"([0-9a-fA-F]{64}) [ *]?(.+)", line.strip()):
            sums[path.parent / entry[2]] = entry[1].lower()
        elif line.strip() and not line.startswith("#"):
            raise InputError(f"{path}, line {number} is not `<sha256>  <file>` in UTF-8, as sha256sum writes it.")
    return sums
