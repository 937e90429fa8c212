"""How every command ends."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import NoReturn, TypeVar

import click

from ..host.base.errors import FleetError, InputError

Answer = TypeVar("Answer", bound=Mapping[str, object])
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def finish(work: Callable[[], Answer], in_words: Callable[[Answer], Iterable[str]], as_json: bool) -> NoReturn:
    """Print the result of `work`, or its error, and exit: 1 for a failure or a finding, 2 for bad input."""
    try:
        result = work()
    except (FleetError, OSError) as error:
        if as_json:
            click.echo(json.dumps({"error": str(error)}))
        click.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    for line in [json.dumps(result, indent=2)] if as_json else in_words(result):
        click.echo(line.encode(errors="backslashreplace"))
    sys.exit(1 if result.get("findings") else 0)
