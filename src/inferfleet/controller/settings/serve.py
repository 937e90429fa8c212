"""The deployments of a host."""

from __future__ import annotations

import re
import ssl
from itertools import combinations
from typing import Annotated, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StringConstraints, model_validator

from ...host.base.endpoints import Endpoint, endpoint_of
from ...host.base.secrets import is_secret
from ...host.serve import keys, shapes
from ...host.serve.cards import SHARE
from ...host.serve.keys import KEY_VARIABLE
from ...host.serve.ports import FIRST_UNPRIVILEGED_PORT, LOW_PORT_DIRECTIVES
from ...host.serve.shapes import DeploymentSection, ServeSection
from ..base.numbers import require_spelling
from ..base.schema import Context, RoleSettings, Strict
from . import flags
from .model import ModelSource, compile_source
from .probe import Pattern, Probe
from .qualify import Qualify
from .rollout import Minimum
from .span import Span, refuse_part_of_a_group

ADDRESS_VARIABLES = ("serve_address", "ansible_host", "inventory_hostname")


def _one_line(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError('YAML read this as a boolean. Put it in quotes, as the program spells it ("1", "true").')
    if isinstance(value, int | float):
        require_spelling(value)
        return str(value)
    if isinstance(value, str) and re.search(r"[\0\r\n]", value):
        raise ValueError("the value must be one line.")
    return value


def _fits_a_header(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key):
        raise ValueError("a key is printable ASCII, without spaces or line ends. Leave it out to serve without one.")
    return key


def _without_key(env: dict[str, str]) -> dict[str, str]:
    if KEY_VARIABLE in env:
        raise ValueError(f"set `api_key` or serve_api_key, not {KEY_VARIABLE}.")
    return env


def _writable_by_the_watchdog(folder: str) -> str:
    if folder and (not folder.startswith("/") or re.match(r"/(boot|etc|home|root|tmp|usr|var/tmp)(/|$)", folder)):
        raise ValueError(
            "give an absolute path outside /boot, /etc, /home, /root, /tmp, /usr and /var/tmp, where the watchdog's "
            'sandbox cannot write. "" turns the metrics off.'
        )
    return folder


def _devices(value: object) -> object:
    is_count = type(value) is int and value > 0
    is_list = isinstance(value, list) and value and all(type(index) is int and index >= 0 for index in value)
    if isinstance(value, str) and value.isdecimal():
        return _devices(int(value))
    if not (is_count or is_list):
        raise ValueError("give a count of cards, such as 4, or a list of their indices, such as [0, 1].")
    if isinstance(value, list) and len(set(value)) < len(value):
        raise ValueError(f"{value} names a card twice.")
    return value


def all_keys(one: str | None, more: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, [one, *more])))


Line = Annotated[str, BeforeValidator(_one_line)]
ApiKey = Annotated[Line, AfterValidator(_fits_a_header)]
Environment = Annotated[
    dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Line], AfterValidator(_without_key)
]
DeploymentName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$")]


class Deployment(Strict):
    first_fields = """
        model port host devices span args env api_key entrypoint probes liveness forbid_log min_ready start_timeout
        stop_timeout systemd
    """

    model: ModelSource
    port: int = Field(default=8000, ge=1, le=65535)
    host: str = Field(default="0.0.0.0", pattern=r"^[\w.:-]+$")
    devices: Annotated[int | list[int], BeforeValidator(_devices)] | None = None
    span: Span | None = None
    args: Annotated[dict[str, JsonValue], BeforeValidator(flags.spelt), AfterValidator(flags.normalise)] = {}
    env: Environment = {}
    api_key: ApiKey | None = None
    api_keys: list[ApiKey] = []
    state: Literal["serving", "stopped"] = "serving"
    entrypoint: Literal["auto", "serve", "api_server"] = "auto"
    probes: list[Probe] = []
    liveness: Probe = Probe(prompt="Hello", path="/v1/completions", max_tokens=1, max_seconds=30)
    forbid_log: list[Pattern] = []
    qualify: Qualify = Qualify()
    min_ready: Minimum | None = None
    start_timeout: int = Field(default=1800, gt=0)
    stop_timeout: int = Field(default=90, gt=0)
    systemd: dict[Annotated[str, StringConstraints(pattern=r"^[A-Z][A-Za-z0-9]*$")], Line] = {}

    @property
    def card_count(self) -> int | None:
        return len(self.devices) if isinstance(self.devices, list) else self.devices

    @property
    def cards_needed(self) -> int:
        if self.span:
            return self.span.cards_each(self.args, self.card_count)
        return self.card_count or flags.parallel_size(self.args)

    @property
    def share(self) -> float:
        """Of each card's memory, or 0 if it states none."""
        text = str(flags.in_full(self.args).get(SHARE))
        return float(text) if re.fullmatch(r"[01]?\.?\d+", text) else 0

    @property
    def hosts(self) -> list[str]:
        return self.span.hosts if self.span else []

    @model_validator(mode="after")
    def _may_take_its_port(self) -> Self:
        granted = all(right in self.systemd.get(name, "").split() for name, right in LOW_PORT_DIRECTIVES.items())
        if self.port < FIRST_UNPRIVILEGED_PORT and not granted:
            directives = ", ".join(f"{name}: {right}" for name, right in LOW_PORT_DIRECTIVES.items())
            raise ValueError(f"a `port` below {FIRST_UNPRIVILEGED_PORT} needs `systemd: {{{directives}}}`.")
        return self

    @model_validator(mode="after")
    def _cards_suit_the_flags(self) -> Self:
        if self.span:
            self.span.check(self.args, self.host, self.port)
            self.span.parallel_sizes(self.args, self.card_count)
            return self
        needed = flags.parallel_size(self.args)
        refuse_part_of_a_group(self.args, self.card_count)
        if self.card_count is None:
            return self
        if needed > self.card_count:
            raise ValueError(f"the parallel sizes in `args` need {needed} cards, but `devices` has {self.card_count}.")
        if "tensor-parallel-size" not in flags.in_full(self.args) and self.card_count % needed:
            raise ValueError(f"{self.card_count} `devices` do not divide by the parallel sizes in `args` ({needed}).")
        return self

    @model_validator(mode="after")
    def _takes_any_client(self) -> Self:
        if self.args.get("ssl-certfile") and str(self.args.get("ssl-cert-reqs")) == str(ssl.CERT_REQUIRED.value):
            raise ValueError(
                "ssl-cert-reqs demands a certificate of each client, which the probes and the gateway do not have. "
                "Remove it, and set `api_key`."
            )
        return self

    def endpoint(self, name: str) -> Endpoint:
        return endpoint_of(self.port, self.served_names(name), bool(self.args.get("ssl-certfile")))

    def served_names(self, name: str) -> list[str]:
        """All that clients may ask for. The first is the base model."""
        return [*self._base_names(name), *flags.adapter_names(self.args)]

    def _base_names(self, name: str) -> list[str]:
        given = self.args.get("served-model-name") or name
        return [str(item) for item in (given if isinstance(given, list) else [given])]

    def command_flags(self, name: str) -> dict[str, object]:
        """`args`, with what the deployment's other keys imply."""
        implied: dict[str, object] = {"host": self.host, "port": self.port}
        if self.span:
            implied |= self.span.parallel_sizes(self.args, self.card_count)
        elif cards_each := (self.card_count or 0) // flags.parallel_size(self.args):
            implied |= flags.implied_sizes(self.args, {"tensor-parallel-size": cards_each})
        return {**implied, **self.args, "served-model-name": self._base_names(name)}


class Settings(RoleSettings):
    first_fields = """
        deployments user env api_key address span_address watchdog_seconds metrics_folder metrics_drift_seconds
        takeover
    """

    deployments: dict[DeploymentName, Deployment] = {}
    user: str = Field(default="inferfleet", pattern=r"^[a-z_][a-z0-9_-]{0,31}$")
    env: Environment = {}
    api_key: ApiKey | None = None
    api_keys: list[ApiKey] = []
    address: str | None = Field(default=None, pattern=r"^[\w.:-]+$")
    span_address: str | None = Field(default=None, pattern=r"^[\w.-]+$")
    watchdog_seconds: int = Field(default=300, ge=0)
    metrics_folder: Annotated[Line, AfterValidator(_writable_by_the_watchdog)] = "/var/lib/prometheus/node-exporter"
    metrics_drift_seconds: int = Field(default=600, gt=0)
    takeover: bool = False

    @property
    def serving(self) -> dict[str, Deployment]:
        return {name: item for name, item in self.deployments.items() if item.state == "serving"}

    def keys_of(self, deployment: Deployment) -> list[str]:
        return all_keys(deployment.api_key, deployment.api_keys) or all_keys(self.api_key, self.api_keys)

    @model_validator(mode="after")
    def _nothing_is_shared(self) -> Self:
        if self.user == "root":
            raise ValueError("serve_user cannot be root: servers run unprivileged.")
        for (first, one), (second, other) in combinations(self.serving.items(), 2):
            if one.span or other.span:
                raise ValueError(f"a member of a `span` runs nothing else, but this host has {first} and {second}.")
            both = f"serve_deployments.{first} and serve_deployments.{second} both use"
            if one.port == other.port:
                raise ValueError(f"{both} port {one.port}. Give each its own `port`.")
        return self

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        named = {name: item.devices for name, item in self.serving.items() if isinstance(item.devices, list)}
        for card in sorted({card for cards in named.values() for card in cards}):
            shares = {name: self.serving[name].share for name, cards in named.items() if card in cards}
            if len(shares) < 2:
                continue
            users = " and ".join(f"serve_deployments.{name}" for name in shares)
            users += f" {'both' if len(shares) == 2 else 'all'} use card {card}"
            if not all(shares.values()):
                raise ValueError(
                    f"{users}. Give each its own `devices`, or state each one's share in `args`, such as "
                    f"`{SHARE}: 0.4`."
                )
            if (total := round(sum(shares.values()), 6)) >= 1:
                raise ValueError(f"{users}, and their {SHARE} adds up to {total:g}. Keep the sum under 1.")
        return self

    def compile(self, context: Context) -> ServeSection:
        deployments = {name: self._compile(name, item, context) for name, item in self.serving.items()}
        plain = self.model_dump(include={"user", "watchdog_seconds", "metrics_folder", "metrics_drift_seconds"})
        stopped = {
            name: compile_source(item.model, context, f"serve_deployments.{name}.model")
            for name, item in self.deployments.items()
            if item.state == "stopped"
        }
        return cast(ServeSection, {**plain, "deployments": deployments, **({"stopped": stopped} if stopped else {})})

    def secrets(self) -> dict[str, dict[str, str]]:
        """For each deployment, the part of its environment that `compile` leaves out."""
        found = {}
        for name, deployment in self.serving.items():
            env = {**self.env, **deployment.env}
            found[name] = {variable: value for variable, value in env.items() if is_secret(variable, value)}
            found[name] |= keys.as_secrets(self.keys_of(deployment))
        return found

    def _compile(self, name: str, deployment: Deployment, context: Context) -> DeploymentSection:
        def with_audio(probe: Probe, key: str) -> shapes.Probe:
            return probe.compile_with_audio(names[0], context, f"serve_deployments.{name}.{key}")

        names = deployment.served_names(name)
        env = {**self.env, **deployment.env}
        plain = {"port", "host", "devices", "entrypoint", "forbid_log", "start_timeout", "stop_timeout", "systemd"}
        section = {
            **deployment.model_dump(mode="json", include=plain),
            "model": compile_source(deployment.model, context, f"serve_deployments.{name}.model"),
            "models": names,
            **({"span": deployment.span.model_dump()} if deployment.span else {}),
            "cards_needed": deployment.cards_needed,
            "flags": flags.command_line(deployment.command_flags(name)),
            "env": {variable: value for variable, value in env.items() if not is_secret(variable, value)},
            "keyed": bool(self.keys_of(deployment)),
            "liveness": with_audio(deployment.liveness, "liveness"),
            "probes": [with_audio(probe, "probes") for probe in deployment.probes],
        }
        return cast(DeploymentSection, section)
