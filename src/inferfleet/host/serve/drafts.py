"""Inventory variables that would run what hand-started servers run. No secret leaves the host."""

from __future__ import annotations

import os
import re
import shutil
from typing import Sequence, TypedDict

from ..base.records import Json
from ..base.results import Result
from ..base.vllm_flags import parse_arguments
from .hand_started import Process
from .ports import FIRST_UNPRIVILEGED_PORT, LOW_PORT_DIRECTIVES
from .secrets import is_secret

# What a login, a shell or sudo sets, and what a unit gets from inferfleet.
SESSION = re.compile(
    r"(_|HOME|USER|LOGNAME|SHELL|SHLVL|PWD|OLDPWD|TERM|COLORTERM|LANG|LANGUAGE|MAIL|HOSTNAME|DISPLAY|EDITOR|PAGER|PS\d"
    r"|STY|WINDOW|TERMCAP|MOTD_SHOWN|INVOCATION_ID|JOURNAL_STREAM|container|VIRTUAL_ENV\w*"
    r"|(SSH|SUDO|XDG|LC|LS|TMUX|DBUS|BASH|SYSTEMD|CONDA|_CE)_.*|TMUX|LESS\w*|HIST\w+)"
)


class Secret(TypedDict):
    vault: str
    """The variable that must hold it."""


class DraftDeployment(TypedDict, total=False):
    model: str | dict[str, str]
    port: int
    host: str
    devices: list[int]
    api_key: Secret
    args: Json
    systemd: dict[str, str]
    env: dict[str, str | Secret]


class DraftVariables(TypedDict, total=False):
    engine_python: str
    serve_deployments: dict[str, DraftDeployment]


class Draft(Result):
    variables: DraftVariables


def draft(servers: Sequence[Process]) -> Draft:
    deployments: dict[str, DraftDeployment] = {}
    notes, pythons = [], []
    for server in servers:
        if server.in_container:
            notes.append(f"process {server.pid} is a vLLM server inside a container, and is left alone")
            continue
        if server.unit:
            notes.append(f"process {server.pid} runs in {server.unit}")
        deployment = _deployment(server, notes)
        name = re.sub(r"[^A-Za-z0-9_.-]+", "-", deployment["args"]["served-model-name"][0].rstrip("/").split("/")[-1])
        name = name.strip("-._")[:80] or "model"
        deployments[f"{name}-{deployment['port']}" if name in deployments else name] = deployment
        pythons.append(_python(server))
    if len(set(pythons)) > 1:
        notes.append(f"the servers use several interpreters ({', '.join(pythons)}), but a host has one engine")
    variables: DraftVariables = {"engine_python": pythons[0], "serve_deployments": deployments} if deployments else {}
    return {"variables": variables, "warnings": notes}


def _deployment(server: Process, notes: list[str]) -> DraftDeployment:
    positional, flags = parse_arguments(server.arguments)
    model = next(iter(positional + flags.pop("model", [])), "")
    port = int(flags.pop("port", ["8000"])[-1])
    deployment: DraftDeployment = {"model": _model(server, model, flags, notes), "port": port}
    if port < FIRST_UNPRIVILEGED_PORT:
        deployment["systemd"] = LOW_PORT_DIRECTIVES
    if "host" in flags:
        deployment["host"] = flags.pop("host")[-1]
    env = {name: value for name, value in server.env.items() if not SESSION.fullmatch(name)}
    for name in [name for name in env if name.endswith("_VISIBLE_DEVICES")]:
        if re.fullmatch(r"\d+(,\d+)*", value := env.pop(name)):
            deployment["devices"] = [int(index) for index in value.split(",")]
    if any([flags.pop("api-key", None), env.pop("VLLM_API_KEY", None)]):
        deployment["api_key"] = {"vault": f"vault_api_key_{port}"}
    if flags.pop("hf-token", None):
        env["HF_TOKEN"] = ""
    deployment["args"] = {name: values[0] if len(values) == 1 else values or True for name, values in flags.items()}
    # Clients know the model by the name that the server had, which without this flag is its path.
    deployment["args"]["served-model-name"] = flags.get("served-model-name") or [model]
    deployment["env"] = {
        name: {"vault": f"vault_{name.lower()}"} if is_secret(name, value) else value
        for name, value in sorted(env.items())
    }
    return deployment


def _model(server: Process, model: str, flags: dict[str, list[str]], notes: list[str]) -> str | dict[str, str]:
    path = os.path.normpath(os.path.join(server.cwd, model))
    if model and os.path.exists(path):
        return path
    notes.append(f"process {server.pid}: the model {model!r} is no path on this host. Check it, and pin its revision")
    return {"hub": model, "revision": flags.pop("revision", ["main"])[-1]}


def _python(server: Process) -> str:
    """By the name that was typed, since a venv's interpreter is a link out of the venv."""
    command = server.argv[0]
    found = command if "/" in command else shutil.which(command, path=server.env.get("PATH", os.defpath))
    return os.path.normpath(os.path.join(server.cwd, found or command))
