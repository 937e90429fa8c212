"""The ways in which a stored file gets lost."""

DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
}


def files_in(folder):
    """By listing, so that a later kind of record is swept too."""
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
