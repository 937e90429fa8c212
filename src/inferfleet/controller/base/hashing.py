"""Hashes that are the same on every controller."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping


def without_keys(value: object, dropped: Callable[[Mapping[str, object]], Collection[str]]) -> object:
    """`value` without the keys that `dropped` names for each mapping in it, at any depth."""
    if isinstance(value, dict):
        keys = dropped(value)
        return {key: without_keys(item, dropped) for key, item in value.items() if key not in keys}
    return [without_keys(item, dropped) for item in value] if isinstance(value, list | tuple) else value
