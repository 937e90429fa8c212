"""A request that a server must answer rightly."""

from __future__ import annotations

import re
from typing import Annotated, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from ...host.serve import shapes
from ..base.numbers import require_spelling
from ..base.schema import Strict


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression ({error}).") from error
    return pattern


def _as_texts(value: object) -> object:
    items = value if isinstance(value, list) else [value]
    for item in items:
        require_spelling(item)
    return [str(item) if type(item) is int else item for item in items]


Pattern = Annotated[str, AfterValidator(_compiles)]
Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_as_texts)]


class Probe(Strict):
    first_fields = "prompt request path max_tokens expect reject matches fields max_seconds"

    prompt: str | None = None
    request: dict[str, JsonValue] | None = None
    path: str = Field(default="/v1/chat/completions", pattern=r"^/[!-~]*$")
    max_tokens: int = Field(default=64, gt=0)
    expect: Texts = []
    reject: Texts = []
    matches: Pattern | None = None
    fields: dict[str, JsonValue] = {}
    max_seconds: float = Field(default=120, gt=0)

    @model_validator(mode="after")
    def _has_one_request(self) -> Self:
        if (self.prompt is None) == (self.request is None):
            raise ValueError("give either `prompt` or a whole `request`.")
        if self.request and self.request.get("stream"):
            raise ValueError("a probe reads one whole reply. Remove `stream` from its request.")
        return self

    def compile(self, model: str) -> shapes.Probe:
        request = self.request
        if request is None:
            request = {"max_tokens": self.max_tokens, "temperature": 0}
            if self.path.endswith("/chat/completions"):
                request["messages"] = [{"role": "user", "content": self.prompt}]
            else:
                request["prompt"] = self.prompt
        checks = self.model_dump(mode="json", exclude={"prompt", "request", "max_tokens"})
        return cast(shapes.Probe, {**checks, "request": {"model": model, **request}})
