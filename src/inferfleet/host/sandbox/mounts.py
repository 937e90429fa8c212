"""The mount table."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

# Anything else is remote, where one look can hang, or is the kernel's own and holds no installs.
_LOCAL = frozenset(
    {"bcachefs", "btrfs", "erofs", "ext2", "ext3", "ext4", "f2fs", "fuse.fuse-overlayfs", "jfs", "overlay", "ramfs"}
    | {"reiserfs", "rootfs", "squashfs", "tmpfs", "xfs", "zfs"}
)


@dataclass(frozen=True)
class Mount:
    kind: str
    source: str
    options: tuple[str, ...]

    @property
    def is_local(self) -> bool:
        return self.kind in _LOCAL


def mount_table() -> dict[Path, Mount]:
    """The topmost mount at each mount point."""
    table = {}
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        fields = os.fsdecode(line).split(" ")
        point = re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), fields[4])
        table[Path(point)] = Mount(fields[-3], fields[-2], tuple(fields[5].split(",")))
    return table
