"""vLLM's command line, read as its own parser reads it."""

from __future__ import annotations

import json
import re
from typing import Sequence

from .errors import InputError
from .records import Json

FLAG = re.compile(r"--?[A-Za-z]")
SHORT_NAMES = {
    "ac": "attention-config",
    "asc": "api-server-count",
    "cc": "compilation-config",
    "dc": "diffusion-config",
    "dcp": "decode-context-parallel-size",
    "dp": "data-parallel-size",
    "dpa": "data-parallel-address",
    "dpb": "data-parallel-backend",
    "dpe": "data-parallel-external-lb",
    "dph": "data-parallel-hybrid-lb",
    "dpl": "data-parallel-size-local",
    "dpm": "data-parallel-multi-port-external-lb",
    "dpn": "data-parallel-rank",
    "dpp": "data-parallel-rpc-port",
    "dpr": "data-parallel-start-rank",
    "ep": "enable-expert-parallel",
    "n": "nnodes",
    "pcp": "prefill-context-parallel-size",
    "pp": "pipeline-parallel-size",
    "q": "quantization",
    "r": "node-rank",
    "sc": "speculative-config",
    "tp": "tensor-parallel-size",
}
# argparse's `append`: one value for each time the flag is given.
REPEATED = {"middleware"}
_SECOND_NAMES = {**SHORT_NAMES, "device-memory-utilization": "gpu-memory-utilization"}
# argparse takes any unique beginning of a name. To overlook one of these could make a model seem too large.
_OFTEN_SHORTENED = (
    *("tensor-parallel-size", "pipeline-parallel-size", "max-model-len", "gpu-memory-utilization"),
    *("kv-cache-dtype", "cpu-offload-gb", "quantization"),
)
_NUMBER = re.compile(r"(-?\d{1,18})|(\d{1,9}(?:\.\d{1,9})?)([kmgtKMGT])")


def parse_arguments(words: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The words ahead of the first flag, and every value that each flag was given."""
    positional, given = _split(words)
    flags: dict[str, list[str]] = {}
    for name, values in given:
        flags.setdefault(name, []).extend(values)
    return positional, flags


def in_effect(words: Sequence[str]) -> dict[str, list[str]]:
    """Each flag as it was last given, in whichever spelling, since that is the one that vLLM takes."""
    last: dict[str, tuple[str, list[str]]] = {}
    for name, values in _split(words)[1]:
        meaning = re.sub("^no-", "", long_name(name))
        adds = meaning in last and (meaning in REPEATED or meaning.endswith("+"))
        last[meaning] = (name, last[meaning][1] + values if adds else values)
    return dict(last.values())


def _split(words: Sequence[str]) -> tuple[list[str], list[tuple[str, list[str]]]]:
    positional: list[str] = []
    given: list[tuple[str, list[str]]] = []
    values, is_value = positional, False
    for word in words:
        if is_value or not FLAG.match(word):
            values.append(word)
            is_value = False
            continue
        name, equals, value = word.lstrip("-").partition("=")
        head, dot, key = name.partition(".")
        values = [value] if equals else []
        given.append((head.replace("_", "-") + dot + key, values))
        # A dotted flag takes the next word even if it looks like a flag, as `-rms_norm` does.
        is_value = bool(dot and not equals)
    return positional, given


class Flags:
    """Flags by their long, dashed names. A flag's last value counts."""

    def __init__(self, words: Sequence[str]) -> None:
        self.values = {long_name(name): values for name, values in in_effect(words).items()}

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
        return round(float(count) * int((1000 if unit.islower() else 1024) ** ("kmgt".index(unit.lower()) + 1)))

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
        """A JSON object. If any `--name.key value` is given, vLLM takes those alone."""
        dotted = [given for given in self.values if given.startswith(f"{name}.")]
        result = {} if dotted else _json_or_text(self.text(name) or "{}")
        if not isinstance(result, dict):
            raise InputError(f"--{name} is not a JSON object. Check its quotes.")
        for given in dotted:
            section, keys = result, given.split(".")[1:]
            for key in keys[:-1]:
                if not isinstance(section.get(key), dict):
                    section[key] = {}
                section = section[key]
            section[keys[-1]] = _json_or_text(self.text(given) or "")
        return result


def long_name(name: str) -> str:
    head, dot, key = name.partition(".")
    meant = [whole for whole in _OFTEN_SHORTENED if len(head) > 3 and whole.startswith(head)]
    return (meant[0] if len(meant) == 1 else _SECOND_NAMES.get(head, head)) + dot + key


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
