"""A deployment's `args`, as vLLM's command line."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from math import prod

from ...host.base.vllm_flags import SHORT_NAMES
from ..base.numbers import require_spelling

PARALLEL_SIZES = ("tensor-parallel-size", "pipeline-parallel-size", "data-parallel-size")
# argparse's `append`: one value for each time the flag is given.
REPEATED = {"middleware"}
SET_ELSEWHERE = {
    "model": "the deployment's `model`",
    "host": "the deployment's `host`",
    "port": "the deployment's `port`",
    "api-key": "the deployment's `api_key`, which stays out of process lists",
    "hf-token": "HF_TOKEN in the deployment's `env`, which stays out of process lists",
}


def spelt(args: object) -> object:
    """Refuse a number in place of a name, if reading it has changed it."""
    for given, value in args.items() if isinstance(args, dict) else ():
        if re.search(r"(name|revision|version)$", given):
            for item in value if isinstance(value, list) else [value]:
                require_spelling(item)
    return args


def normalise(args: Mapping[str, object]) -> dict[str, object]:
    """Spell each flag one way (`--max_model_len` is `max-model-len`), and drop those set to null."""
    flags: dict[str, object] = {}
    for given, value in args.items():
        # What follows a dot is a JSON key, whose underscores count.
        head, dot, key = given.lstrip("-").partition(".")
        head = head.replace("_", "-")
        name = SHORT_NAMES.get(head, head) + dot + key
        if not name or any(character.isspace() or character == "=" for character in name):
            raise ValueError(f"{given!r} is not a flag's name. Write `name: value`.")
        if name in SET_ELSEWHERE:
            raise ValueError(f"{given} cannot be a flag here. Set {SET_ELSEWHERE[name]}.")
        if name in flags:
            raise ValueError(f"{name} is given twice, in different spellings. Keep one.")
        if name in PARALLEL_SIZES and value is not None and not str(value).isdecimal():
            raise ValueError(f"{given} must be a whole number.")
        flags[name] = value
    adapter_names(flags)
    return {name: value for name, value in flags.items() if value is not None}


def parallel_size(flags: Mapping[str, object]) -> int:
    """How many cards the flags ask for."""
    return prod(int(str(flags.get(name, 1))) for name in PARALLEL_SIZES)


def adapter_names(flags: Mapping[str, object]) -> list[str]:
    """The LoRA adapters, which vLLM serves as models of their own."""
    given = flags.get("lora-modules") or []
    return [_adapter_name(_text(item)) for item in (given if isinstance(given, list) else [given])]


def _adapter_name(text: str) -> str:
    name, equals, _ = text.partition("=")
    found = json.loads(text).get("name") if text.lstrip().startswith("{") else equals and name
    if not found or not isinstance(found, str):
        raise ValueError("give each of lora-modules as NAME=PATH, or as a mapping with `name` and `path`.")
    return found


def command_line(flags: Mapping[str, object]) -> list[str]:
    return [word for name in sorted(flags) for word in _words(name, flags[name])]


def _words(name: str, value: object) -> list[str]:
    if value is True:
        return [f"--{name}"]
    if value is False:
        return [] if name.startswith("no-") else [f"--no-{name}"]
    if not isinstance(value, list):
        text = _text(value)
        return [f"--{name}={text}"] if text.startswith("-") else [f"--{name}", text]
    if name in REPEATED:
        return [word for item in value for word in _words(name, item)]
    return [f"--{name}", *map(_text, value)] if value else []


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
