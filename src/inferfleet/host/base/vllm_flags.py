"""vLLM's command line, read as its own parser reads it."""

from __future__ import annotations

import json
import re
from typing import Sequence

from .errors import InputError
from .records import Json

FLAG = re.compile(r"--?[A-Za-z]")
SHORT_NAMES = {
    "tp": "tensor-parallel-size",
    "pp": "pipeline-parallel-size",
    "dp": "data-parallel-size",
    "dcp": "decode-context-parallel-size",
    "ep": "enable-expert-parallel",
    "q": "quantization",
}
# argparse takes any unique beginning of a name. To overlook one of these could make a model seem too large.
_OFTEN_SHORTENED = (
    *("tensor-parallel-size", "pipeline-parallel-size", "max-model-len", "gpu-memory-utilization"),
    *("kv-cache-dtype", "cpu-offload-gb", "quantization"),
)
_NUMBER = re.compile(r"(-?\d{1,18})|(\d{1,9}(?:\.\d{1,9})?)([kmgKMG])")


def parse_arguments(words: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The words ahead of the first flag, and each flag's values."""
    positional: list[str] = []
    flags: dict[str, list[str]] = {}
    values = positional
    for word in words:
        if FLAG.match(word):
            name, equals, value = word.lstrip("-").partition("=")
            head, dot, key = name.partition(".")
            values = flags.setdefault(head.replace("_", "-") + dot + key, [])
            values += [value] if equals else []
        else:
            values.append(word)
    return positional, flags


class Flags:
    """Flags by their long, dashed names. A flag's last value counts."""

    def __init__(self, words: Sequence[str]) -> None:
        self.values = {_long_name(name): values for name, values in parse_arguments(words)[1].items()}

    def __contains__(self, name: str) -> bool:
        return any(given.partition(".")[0] == name for given in self.values)

    def text(self, name: str) -> str | None:
        if name not in self.values:
            return None
        if not self.values[name]:
            raise InputError(f"--{name} needs a value.")
        return self.values[name][-1]

    def number(self, name: str, default: int | None = None) -> int | None:
        """A whole number, in which 32k is 32000 and 32K is 32768."""
        text = self.text(name)
        if text is None:
            return default
        match = _NUMBER.fullmatch(text)
        if not match:
            raise InputError(f"--{name} is {text[:40]!r}, not a whole number.")
        plain, count, unit = match.groups()
        if plain:
            return int(plain)
        return round(float(count) * int((1000 if unit.islower() else 1024) ** ("kmg".index(unit.lower()) + 1)))

    def count(self, name: str) -> int | None:
        number = self.number(name)
        if number is not None and number < 1:
            raise InputError(f"--{name} is {number}, and must be at least 1.")
        return number

    def real(self, name: str) -> float | None:
        text = self.text(name)
        if text is not None and not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)([eE][-+]?\d)?", text):
            raise InputError(f"--{name} is {text[:40]!r}, not a number such as 0.9.")
        return None if text is None else float(text)

    def switch(self, name: str) -> bool | None:
        """`--x`, `--no-x`, or the older `--x=False`. None if not given."""
        if f"no-{name}" in self.values:
            return False
        if name not in self.values:
            return None
        return [value.lower() for value in self.values[name][-1:]] != ["false"]

    def mapping(self, name: str) -> Json:
        """A JSON object, with any `--name.key value` laid over it."""
        result = _json_or_text(self.text(name) or "{}")
        if not isinstance(result, dict):
            raise InputError(f"--{name} is not a JSON object. Check its quotes.")
        for given in self.values:
            head, *keys = given.split(".")
            if head == name and keys:
                section = result
                for key in keys[:-1]:
                    if not isinstance(section.get(key), dict):
                        section[key] = {}
                    section = section[key]
                section[keys[-1]] = _json_or_text(self.text(given) or "")
        return result


def _long_name(name: str) -> str:
    meant = [whole for whole in _OFTEN_SHORTENED if len(name) > 3 and whole.startswith(name)]
    return meant[0] if len(meant) == 1 else SHORT_NAMES.get(name, name)


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
