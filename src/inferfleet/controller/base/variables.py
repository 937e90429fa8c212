"""Reading a role's variables, and wording what is wrong with them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ...host.base.errors import InputError
from ...host.base.records import Json
from .numbers import plain_number
from .schema import RoleSettings

SomeSettings = TypeVar("SomeSettings", bound=RoleSettings)
# How alike a stray variable and one of ours must be for it to count as a misspelling.
MISSPELLING_RATIO = 0.88


@dataclass(frozen=True)
class Variables:
    """One host's variables. Only those that we ask for are rendered."""

    names: Collection[str]
    render: Callable[[str], object]

    @classmethod
    def of(cls, values: Mapping[str, object]) -> Variables:
        return cls(values.keys(), lambda name: plain(values[name]))

    def first_set(self, *names: str) -> str:
        return str(next(filter(None, (self.render(name) for name in names if name in self.names))))


def plain(value: object) -> object:
    """Ansible's lazy containers, tagged scalars and Vault strings as built-in types."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, int | float):
        return plain_number(value)
    return str(value)


def read_settings(role: str, model: type[SomeSettings], variables: Variables) -> SomeSettings:
    known = {f"{role}_{field}": field for field in model.model_fields}
    values = {field: variables.render(name) for name, field in known.items() if name in variables.names}
    problems = list(misspelt_variables(role, known, variables.names))
    try:
        settings = model.model_validate({field: value for field, value in values.items() if value is not None})
    except ValidationError as error:
        problems += [_describe(role, model, detail) for detail in error.errors()]
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return settings


def misspelt_variables(role: str, known: Collection[str], names: Collection[str]) -> Iterator[str]:
    unset = [name for name in known if name not in names]
    for name in names:
        if name.startswith(f"{role}_") and name not in known:
            for meant in get_close_matches(name, unset, n=1, cutoff=MISSPELLING_RATIO):
                yield f"{name}: inferfleet has no such variable. Did you mean {meant}? If it is your own, rename it."


def _describe(role: str, model: type[RoleSettings], detail: ErrorDetails) -> str:
    message = detail["msg"].removeprefix("Value error, ")
    path = [str(part) for part in detail["loc"] if not _is_union_label(part)]
    if not path:
        return message
    if detail["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        keys = sorted(set(_keys_at(schema, path[:-1], schema.get("$defs", {}))))
        meant = get_close_matches(path[-1], keys, n=1)
        message = "unknown key. " + (f"Did you mean {meant[0]}?" if meant else f"The keys are {', '.join(keys)}.")
    return f"{role}_{'.'.join(path)}: {message}"


def _is_union_label(part: int | str) -> bool:
    return isinstance(part, str) and part.endswith(("]", "}"))


def _keys_at(node: Json, path: Sequence[str], definitions: Json) -> Iterator[str]:
    """The keys that a JSON schema allows at `path`."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    for choice in (*node.get("anyOf", ()), *node.get("oneOf", ())):
        yield from _keys_at(choice, path, definitions)
    if not path:
        yield from node.get("properties", ())
        return
    inner = [node.get("properties", {}).get(path[0]), node.get("items"), *node.get("patternProperties", {}).values()]
    for child in (*inner, node.get("additionalProperties")):
        if isinstance(child, dict):
            yield from _keys_at(child, path[1:], definitions)
