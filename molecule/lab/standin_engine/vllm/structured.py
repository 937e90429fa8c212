"""Tool calls and JSON replies: what a grammar would make the model say."""

from __future__ import annotations

import json
from argparse import Namespace
from typing import Any

from . import habits


def called_tool(body: dict[str, Any], prompt: str, options: Namespace) -> dict[str, Any] | None:
    """Left to choose, the model calls a tool that the prompt names."""
    tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools") or []}
    choice = body.get("tool_choice", "auto" if tools else None)
    if choice is None or (choice == "none" and not habits.FEW_TOOL_CHOICES):
        return None
    if not tools:
        raise ValueError("`tool_choice` needs `tools`.")
    if isinstance(choice, str) and choice not in (["auto"] if habits.FEW_TOOL_CHOICES else ["auto", "required"]):
        raise ValueError(f"`tool_choice` cannot be {choice!r}.")
    # Without this switch, vLLM does not load the parser that it was given.
    if not options.enable_auto_tool_choice:
        if choice == "auto":
            raise ValueError('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser.')
        if not habits.FEW_TOOL_CHOICES:
            raise ValueError("This tool_choice requires --tool-call-parser.")
    if isinstance(choice, str):
        return next((tool for name, tool in tools.items() if choice == "required" or name in prompt), None)
    return dict(tools[choice["function"]["name"]])


def forced_text(body: dict[str, Any], tool: dict[str, Any] | None) -> str | None:
    wish = body.get("response_format") or {"type": "text"}
    if tool:
        schema = tool.get("parameters") or {}
    elif wish["type"] == "text":
        return None
    else:
        schema = {} if wish["type"] == "json_object" else wish["json_schema"]["schema"]
    return json.dumps(_instance(schema), ensure_ascii=False)


def _instance(schema: dict[str, Any]) -> Any:
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type", "object")
    if kind == "object":
        return {name: _instance(part) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [_instance(schema.get("items", {}))] * schema.get("minItems", 1)
    number = schema.get("minimum", schema.get("maximum", 1))
    text = "Paris".ljust(schema.get("minLength", 0), "s")[: schema.get("maxLength")]
    return {"string": text, "integer": number, "number": number, "boolean": True, "null": None}[kind]
