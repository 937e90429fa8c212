"""A deployment's API keys. A release stores them among its secrets, and its server reads their hashes from a file."""

from __future__ import annotations

import hashlib
import re
from typing import Collection, Mapping, Sequence

KEY_VARIABLE = "VLLM_API_KEY"
"""The first key's name. The others have a number behind it."""
_NAME = re.compile(rf"{KEY_VARIABLE}(_\d+)?")


def as_secrets(keys: Sequence[str]) -> dict[str, str]:
    return {KEY_VARIABLE + (f"_{index}" if index else ""): key for index, key in enumerate(keys)}


def among(secrets: Mapping[str, str]) -> set[str]:
    return {value for name, value in secrets.items() if _NAME.fullmatch(name)}


def others(secrets: Mapping[str, str]) -> dict[str, str]:
    """Those for the environment. With a key there, vLLM's own check would refuse all other keys."""
    return {name: value for name, value in secrets.items() if not _NAME.fullmatch(name)}


def file_text(keys: Collection[str]) -> str:
    return "".join(sorted(f"{hashlib.sha256(key.encode()).hexdigest()}\n" for key in keys))
