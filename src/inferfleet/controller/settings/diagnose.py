"""A site's own rules for diagnosis. They are no part of a release."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from ..base.schema import Context, RoleSettings
from ..diagnosis.rules import read_rules


class Settings(RoleSettings):
    rules: list[str] = Field(default=[])

    def rule_files(self, context: Context) -> list[Path]:
        return [context.find(name, "diagnose_rules") for name in self.rules]

    def compile(self, context: Context) -> Mapping[str, object]:
        """Only checks the files, so that a mistake in one shows before a failure needs it."""
        for path in self.rule_files(context):
            read_rules(path)
        return super().compile(context)
