"""Text to tokens and back, without loss and without a vocabulary."""

from __future__ import annotations

import re

# A capital starts a token, so an answer does not merge with the prompt before it. A prompt's last space does merge
# with the next word, as in real tokenizers.
TOKEN = re.compile(r" ?[!-~][!-@\[-~]{0,23}| ?[^\x00-\x7f]| +(?= )|.", re.DOTALL)


def split(text: str) -> list[str]:
    return TOKEN.findall(text)


def to_id(token: str) -> int:
    """An id spells its token, so it means the same to every server."""
    return int.from_bytes(b"\x01" + token.encode(), "big")


def from_id(number: int) -> str:
    spelling = number.to_bytes((number.bit_length() + 7) // 8, "big")
    if not spelling.startswith(b"\x01"):
        raise ValueError(f"Token id {number} is out of vocabulary")
    return spelling[1:].decode()
