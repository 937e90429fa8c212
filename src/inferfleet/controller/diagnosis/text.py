"""A log as text, and its lines as we show them."""

from __future__ import annotations

import json
import re
from typing import BinaryIO

from ...host.base.errors import InputError

MAX_LOG_BYTES = 512 << 20
SHOWN_CHARACTERS = 400
# gzip, zip, xz, zstd, bzip2, and the journal's own files.
NOT_TEXT = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9", b"LPKSHHRH")
# As a terminal gets them, and as rsyslog, `cat -v` and JSON spell them.
ESCAPES = ("\x1b[", "#033[", "^[[", "\\u001b[", "\\x1b[")
# A log that was copied from a web page has no-break spaces and curly quotes.
PLAIN = {"\x1b": "", "\ufeff": "", "\xa0": " ", "\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"'}
CONTROLS = bytes([*range(9), 11, 12, *range(14, 27), *range(28, 32), 127])
PREFIXES = re.compile(
    r"""^(?:\s+
    | (?:[A-Z][a-z]{2}\ [ \d]\d\ [\d:.]+ | \d{4}-\d\d-\d\dT\S+ | \[\ *[\d.]+\]) \ \S+\ \S+\[\d+\]:  # journal, syslog
    | \d{4}-\d\d-\d\dT\S+\ std(?:out|err)\ [FP]\b | \[pod/[\w./-]+\]                                 # Kubernetes
    | \d{4}-\d\d-\d\dT[\d:.]+Z                                                                      # docker
    | [\w.-]+-\d+\ +\|                                                                              # docker compose
    | \[[\d;]+m                                                                                     # a pasted colour
    | \([^()]*pid=\d+[^()]*\) | \[rank\d+\]:                                                        # a worker
    | (?:(?:ERROR|WARNING|INFO|CRITICAL)\ \d\d-\d\d\ [\d:.]+\ \[?|\[)[\w./-]+:\d+\]                 # vLLM's logger
    | \|\                                                                                           # an exception group
    )+""",
    re.VERBOSE,
)
# A line of the file in which docker keeps a container's log.
DOCKER_RECORD = re.compile(rb'\{"log": ?("(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"), ?"stream":.*\n?')
CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+(?=@)|\bhf_[A-Za-z0-9]{20,}|(?<=Bearer )\S+|(?<=--api-key[ =])\S+")


def read_log(stream: BinaryIO, name: str) -> bytes:
    content = stream.read(MAX_LOG_BYTES + 1)
    if len(content) > MAX_LOG_BYTES:
        raise InputError(f"{name} is larger than {MAX_LOG_BYTES >> 20} MiB. Pass its end: `tail -c 100M`.")
    if not content or content.isspace() or content.startswith(b"-- No entries --"):
        raise InputError(f"{name} is empty. For a journal, check the unit's name and that you may read it.")
    if content.startswith(NOT_TEXT):
        raise InputError(f"{name} is compressed or binary. Pipe its text in, with zcat or `journalctl --file`.")
    return content


def clean(log: bytes) -> bytes:
    """Valid UTF-8 without colours or control characters."""
    log = DOCKER_RECORD.sub(_recorded, log)
    text = log.translate(None, CONTROLS).decode(errors="ignore")
    # One at a time, because a search for a fixed beginning is many times faster.
    for escape in ESCAPES:
        text = re.sub(re.escape(escape) + r"[0-9;?]*[A-Za-z]", "", text)
    for odd, plain in PLAIN.items():
        text = text.replace(odd, plain)
    return text.encode()


def _recorded(record: re.Match[bytes]) -> bytes:
    return str(json.loads(record[1].decode(errors="ignore"), strict=False)).encode(errors="ignore")


def message_of(line: bytes) -> str:
    """What the program said, without credentials and what the loggers put before it."""
    return CREDENTIALS.sub("********", PREFIXES.sub("", line.decode())).rstrip()


def excerpt(message: str, around: int = 0) -> str:
    start = around if around > SHOWN_CHARACTERS // 2 and len(message) > SHOWN_CHARACTERS else 0
    end = start + SHOWN_CHARACTERS
    return ("..." if start else "") + message[start:end] + ("..." if len(message) > end else "")
