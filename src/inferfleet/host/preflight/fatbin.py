"""The GPU architectures that a CUDA library was compiled for. Only headers are read, one at a time."""

from __future__ import annotations

import struct
from collections import Counter
from typing import IO, Any, Iterator, NamedTuple

from ..base.errors import FleetError

ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
SECTION_NAME = b".nv_fatbin\0"
MAGIC = 0xBA55ED50
PTX, CUBIN = 1, 2
SUFFIXES = {0x100000: "a", 0x200000: "f"}
ALIGNMENT = 8
MAX_CONTAINERS = 200_000
_ELF = struct.Struct("<6s34xQ10xHHH")  # identity; the section table's offset, entry size and count; the names' index
_SECTION = struct.Struct("<I20xQQ")  # name, offset, size
_CONTAINER = struct.Struct("<I2xHQ")  # magic, header size, size of the entries
_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, payload size, SM number, flags


class Image(NamedTuple):
    is_ptx: bool
    number: int
    """90 for compute capability 9.0."""
    suffix: str = ""

    def __str__(self) -> str:
        return f"{'compute' if self.is_ptx else 'sm'}_{self.number}{self.suffix}"

    def suits(self, card: int) -> bool:
        if self.suffix == "a":
            return card == self.number
        crosses_families = self.is_ptx and not self.suffix
        return card >= self.number and (crosses_families or card // 10 == self.number // 10)


def units(stream: IO[bytes]) -> Counter[frozenset[Image]]:
    """How many source files were compiled to each set of images. What is not understood is an error."""
    position, size = _section(stream)
    section_end = position + size
    found: Counter[frozenset[Image]] = Counter()
    for _ in range(MAX_CONTAINERS):
        if position + _CONTAINER.size > section_end:
            return found
        magic, header, entries = _read(stream, position, _CONTAINER)
        end = position + (header + entries if magic else ALIGNMENT)
        if magic and (magic != MAGIC or header < _CONTAINER.size or end > section_end):
            raise FleetError(f"its .nv_fatbin has an unknown layout at byte {position}")
        if magic and entries:
            found[frozenset(_images(stream, position + header, end))] += 1
        position = end
    raise FleetError(f"its .nv_fatbin has more than {MAX_CONTAINERS} parts")


def _images(stream: IO[bytes], position: int, end: int) -> Iterator[Image]:
    while position < end:
        kind, header, payload, number, flags = _read(stream, position, _ENTRY)
        if kind not in (PTX, CUBIN) or header < _ENTRY.size or position + header + payload > end:
            raise FleetError(f"its .nv_fatbin has an unknown entry at byte {position}")
        yield Image(kind == PTX, number, "".join(letter for bit, letter in SUFFIXES.items() if flags & bit))
        position += header + payload


def _section(stream: IO[bytes]) -> tuple[int, int]:
    identity, table, entry_size, count, names_index = _read(stream, 0, _ELF)
    if identity != ELF_64_LITTLE_ENDIAN or names_index >= count:
        raise FleetError("it is not a 64-bit ELF file with a section table")
    names = _read(stream, table + names_index * entry_size, _SECTION)[1]
    for index in range(count):
        name, offset, size = _read(stream, table + index * entry_size, _SECTION)
        if _bytes_at(stream, names + name, len(SECTION_NAME)) == SECTION_NAME:
            return offset, size
    return 0, 0


def _read(stream: IO[bytes], position: int, layout: struct.Struct) -> tuple[Any, ...]:
    content = _bytes_at(stream, position, layout.size)
    if len(content) < layout.size:
        raise FleetError("it is truncated")
    return layout.unpack(content)


def _bytes_at(stream: IO[bytes], position: int, size: int) -> bytes:
    stream.seek(min(position, stream.seek(0, 2)))
    return stream.read(size)
