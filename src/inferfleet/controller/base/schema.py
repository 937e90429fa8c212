"""What the settings of all roles share."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import ClassVar, Union, cast, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
)

from ...host.base.errors import InputError
from ...host.base.files import sha256_json
from ...host.base.records import Json, Shape, locked


@dataclass(frozen=True)
class Context:
    """The controller's side of one host's settings."""

    folders: tuple[Path, ...]
    """Where relative paths start, in order: the inventory's folder, its parent, ansible.cfg's, inferfleet's own."""
    scratch: Path | None = None
    """A folder that lasts for one run, through which its hosts share results."""

    def once(self, key: object, compute: Callable[[], Shape]) -> Shape:
        """The result of `compute`, which only the first host of the run with this `key` calls."""
        if self.scratch is None:
            return compute()
        path = self.scratch / f"inferfleet-{sha256_json(key)}.json"
        with locked(path):
            if not path.exists():
                path.write_text(json.dumps(compute()))
        return cast(Shape, json.loads(path.read_text()))

    def find(self, name: str, variable: str, within: str = "") -> Path:
        """The controller file or folder that `variable` names, looked for also in each folder's `within`."""
        given = Path(name).expanduser()
        tried = dict.fromkeys(folder / inner / given for folder in self.folders for inner in (within, ""))
        for candidate in tried:
            if candidate.exists():
                return candidate
        raise InputError(f"{variable}: {name} is not on the controller. Looked for {', '.join(map(str, tried))}.")


class Strict(BaseModel):
    """A mapping in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    first_fields: ClassVar[str | None] = None
    """For what goes into a release: the fields that the first inferfleet had, which are in every hash. Add none.

    A later field is left out while it has its default, so that upgrading inferfleet makes no new release.
    Whatever reads it therefore needs that default too, and the default can never change.
    """

    @model_serializer(mode="wrap")
    def _without_later_defaults(self, dump: SerializerFunctionWrapHandler) -> Json:
        dumped: Json = dump(self)
        for name, definition in type(self).model_fields.items() if self.first_fields is not None else ():
            is_later = name not in str(self.first_fields).split()
            if is_later and getattr(self, name) == definition.get_default(call_default_factory=True):
                dumped.pop(name, None)
        return dumped


class RoleSettings(Strict):
    """One role's variables. The field `version` of the `driver` settings is the variable `driver_version`."""

    @field_validator("*", mode="before")
    @classmethod
    def _from_text(cls, value: object, info: ValidationInfo) -> object:
        """An INI inventory and `-e name=value` give text. As in Ansible, that is JSON, or a list with commas."""
        if not isinstance(value, str):
            return value
        declared = cls.model_fields[str(info.field_name)].annotation
        choices = get_args(declared) if get_origin(declared) in (Union, UnionType) else [declared]
        kind = get_origin(choices[0]) or choices[0]
        if kind is list and not value.lstrip().startswith("["):
            return [item.strip() for item in value.split(",") if item.strip()]
        if isinstance(kind, type) and issubclass(kind, list | dict | BaseModel):
            try:
                return json.loads(value)
            except ValueError as error:
                raise ValueError(f"this is text, and not JSON ({error}). Write it as YAML, in group_vars/.") from error
        return value

    def compile(self, context: Context) -> Mapping[str, object]:
        """The role's section of the desired state: plain JSON, free of secrets, with local files' hashes."""
        return self.model_dump(mode="json")
