"""A deployment's `args`, as vLLM's command line."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from math import prod

from ...host.base.vllm_flags import REPEATED, SHORT_NAMES, long_name
from ..base.numbers import require_spelling

PARALLEL_SIZES = tuple(f"{kind}-parallel-size" for kind in ("tensor", "pipeline", "data", "prefill-context"))
LEAST = {**dict.fromkeys(PARALLEL_SIZES, 1), "data-parallel-size-local": 0}
# tests/controller/fit/test_real_parser.py finds any flag that is missing from these three.
JSON_LISTS = {"allowed-origins", "allowed-methods", "allowed-headers"}
COMMA_LISTS = {"device-ids", "disable-access-log-for-endpoints"}
WITHOUT_NEGATION = {
    *("aggregate-engine-logging", "data-parallel-multi-port-external-lb", "disable-log-stats", "grpc", "headless")
}
# -O has stood for two different flags, so it has no long name that every engine knows.
LEVEL = re.compile(r"O(\d|\..+)?")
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
        if not head or any(character.isspace() or character == "=" for character in name):
            raise ValueError(f"{given!r} is not a flag's name. Write `name: value`.")
        if name in SET_ELSEWHERE:
            raise ValueError(f"{given} cannot be a flag here. Set {SET_ELSEWHERE[name]}.")
        if name in flags:
            raise ValueError(f"{name} is given twice, in different spellings. Keep one.")
        least = LEAST.get(long_name(name))
        if least is not None and value is not None and not (str(value).isdecimal() and int(str(value)) >= least):
            raise ValueError(f"{given} must be a whole number of at least {least}.")
        flags[name] = value
    adapter_names(flags)
    flags = {name: value for name, value in flags.items() if value is not None}
    _refuse_both_forms(args, flags)
    return flags


def _refuse_both_forms(args: Mapping[str, object], flags: Mapping[str, object]) -> None:
    """vLLM lets dotted keys replace a whole object. With long names alone, released inventories may do that."""
    for whole in filter(None, (SHORT_NAMES.get(given.lstrip("-").partition(".")[0]) for given in args)):
        if whole in flags and (dotted := next((name for name in flags if name.startswith(f"{whole}.")), None)):
            raise ValueError(f"vLLM would drop {whole} for {dotted}. Move that key into {whole}.")


def in_full(flags: Mapping[str, object]) -> dict[str, object]:
    """As vLLM reads shortened names. The command line keeps them, since a change there restarts the server."""
    return {long_name(name): flags[name] for name in sorted(flags)}


def parallel_size(flags: Mapping[str, object]) -> int:
    """How many cards the flags ask for."""
    return prod(int(str(size)) for name, size in in_full(flags).items() if name in PARALLEL_SIZES)


def implied_sizes(flags: Mapping[str, object], sizes: Mapping[str, int]) -> dict[str, int]:
    """Those of `sizes` that need a flag. A shortened one is repeated in full, as running servers have it."""
    shortened = {name: size for name, size in in_full(flags).items() if name not in flags}
    return {name: size for name in sizes if (size := int(str(shortened.get(name, sizes[name])))) > 1}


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
    flag = f"-{name}" if LEVEL.fullmatch(name) else f"--{name}"
    if isinstance(value, bool) and "." not in name:
        is_off_unasked = name.startswith("no-") or name in WITHOUT_NEGATION or LEVEL.fullmatch(name)
        return [flag] if value else [] if is_off_unasked else [f"--no-{name}"]
    if isinstance(value, list):
        return _list_words(name, value) if value else []
    text = _text(value)
    if name == "O" and text.isdecimal():
        return [flag + text]
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _list_words(name: str, items: list[object]) -> list[str]:
    texts = list(map(_text, items))
    if name in REPEATED:
        return [word for item in items for word in _words(name, item)]
    if name in COMMA_LISTS or name.endswith("+"):
        return _words(name, ",".join(texts))
    if name in JSON_LISTS or "." in name:
        # A list around the list was once the way to write these.
        is_wrapped = len(items) == 1 and re.fullmatch(r"\[.*\]", texts[0], re.DOTALL)
        return _words(name, texts[0] if is_wrapped else _text(items))
    return [f"--{name}", *texts]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
