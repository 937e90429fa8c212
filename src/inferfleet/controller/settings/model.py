"""Where a deployment's model comes from."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Annotated, Literal, cast

from pydantic import Discriminator, Field, Tag

from ...host.base.errors import FleetError, InputError
from ...host.base.files import sha256_json
from ...host.model import shapes
from ..base.schema import Context, RoleSettings, Strict
from ..supply import folders, urls


class HubModel(Strict):
    first_fields = "hub revision provider endpoint include"

    hub: str = Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")
    revision: str = Field(min_length=1)
    provider: Literal["huggingface", "modelscope"] = "huggingface"
    endpoint: str | None = Field(default=None, pattern=r"^https?://[^/?#]+[^?#]*$")
    """A mirror of the provider."""
    include: tuple[str, ...] = ()
    """Patterns for the files to take, in place of the usual choice."""


class FolderModel(Strict):
    first_fields = "src"

    src: str = Field(min_length=1)


def _form(value: object) -> str | None:
    if isinstance(value, str):
        return "path"
    keys = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return next((f"{{{key}}}" for key in ("hub", "src") if key in keys), None)


ModelSource = Annotated[
    Annotated[str, Tag("path")] | Annotated[HubModel, Tag("{hub}")] | Annotated[FolderModel, Tag("{src}")],
    Discriminator(
        _form,
        custom_error_type="model_source",
        custom_error_message="Give a path on the host, {hub: org/name, revision: ...} or {src: a controller folder}",
    ),
]


def compile_source(source: str | HubModel | FolderModel, context: Context, variable: str) -> shapes.ModelSource:
    """Unchanged weights are not read again."""
    if isinstance(source, str):
        if not source.startswith("/"):
            raise InputError(
                f"{variable}: {urls.public(source)} is not an absolute path on the host. For a hub's model write "
                "{hub: org/name, revision: <commit>}, and for a folder on the controller {src: folder}."
            )
        return {"path": str(PurePosixPath(source))}
    if isinstance(source, HubModel):
        endpoint = source.endpoint and urls.conceal(source.endpoint.rstrip("/"), source.hub)
        return cast(shapes.HubSource, {**source.model_dump(mode="json"), "endpoint": endpoint})
    folder = context.find(source.src, variable, within="artifacts").absolute()
    if not folder.is_dir():
        raise InputError(f"{variable}: {folder} is not a folder.")
    try:
        return {"src": str(folder), "digest": sha256_json(folders.manifest(folder))}
    except (FleetError, OSError) as error:
        raise InputError(f"{variable}: {error}") from error


class Settings(RoleSettings):
    """The role has no variables of its own: each deployment names its model."""
