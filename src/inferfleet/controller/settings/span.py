"""A deployment's `span`: the hosts that run it together."""

from __future__ import annotations

from collections.abc import Mapping
from math import gcd
from typing import Literal

from pydantic import Field, field_validator

from ..base.schema import Strict
from . import flags

TENSOR, PIPELINE = "tensor-parallel-size", "pipeline-parallel-size"
DATA, LOCAL = "data-parallel-size", "data-parallel-size-local"
# In a command line, these differ from host to host or name the head.
RANK_FLAGS = ("headless", "data-parallel-start-rank", "data-parallel-address")
OWN_API_FLAGS = ("data-parallel-rank", "data-parallel-hybrid-lb", "data-parallel-external-lb")
OUR_FLAGS = ("nnodes", "n", "node-rank", "r", "master-addr", "master-port", "headless", "distributed-executor-backend")


def refuse_part_of_a_group(args: Mapping[str, object], devices: int | None) -> None:
    """One host's command of a data parallel launch, in a deployment without `span`."""
    lacks_cards = devices is not None and devices < flags.parallel_size(args)
    if args.get("headless") or (lacks_cards and _size(args, LOCAL) < _size(args, DATA) and LOCAL in args):
        given = ", ".join(flag for flag in RANK_FLAGS if flag in args)
        raise ValueError(
            "these `args` are one host's part of a deployment across hosts. Give all of its hosts the same deployment, "
            "with `span: {hosts: [HEAD, WORKER]}`."
            + (f" Remove {given} from `args`, which `span` sets for each host. The other flags stay." if given else "")
        )


def _size(args: Mapping[str, object], flag: str) -> int:
    return int(str(args.get(flag, 1)))


class Span(Strict):
    first_fields = "hosts backend port firewall"

    hosts: list[str]
    backend: Literal["auto", "mp", "ray"] = "auto"
    port: int = Field(default=29501, ge=1024, le=65535)
    firewall: bool = True

    @field_validator("hosts")
    @classmethod
    def _are_several(cls, hosts: list[str]) -> list[str]:
        if len(hosts) < 2 or len(set(hosts)) < len(hosts):
            raise ValueError("name two or more hosts of the inventory, each once, and the head first.")
        return hosts

    def check(self, args: Mapping[str, object], host: str, port: int) -> None:
        """Against the deployment's other keys."""
        if any(flag in args for flag in (*OUR_FLAGS, "data-parallel-start-rank")):
            given = ", ".join(flag for flag in dict.fromkeys((*OUR_FLAGS, *RANK_FLAGS)) if flag in args)
            raise ValueError(f"`span` sets the flag {given}. Remove that from `args`.")
        for flag in (flag for flag in OWN_API_FLAGS if args.get(flag, False) is not False):
            raise ValueError(
                f"{flag} gives each host an API, but a `span` has one, on its head. Remove it from `args`."
            )
        if LOCAL in args and _size(args, LOCAL) != max(1, _size(args, DATA) / len(self.hosts)):
            raise ValueError(
                f"{LOCAL} is {args[LOCAL]}, but the {len(self.hosts)} hosts of `span` take equal parts of the {DATA}, "
                f"{_size(args, DATA)}. Remove {LOCAL} from `args`."
            )
        if port == self.port:
            raise ValueError(f"`port` and `span.port` are both {port}. Change one.")
        if host in ("localhost", "::1") or host.startswith("127."):
            raise ValueError(f"workers are proved through their head's API, so `host` cannot be {host}. Leave it out.")

    def cards_each(self, args: Mapping[str, object], devices: int | None) -> int:
        return devices or -(-flags.parallel_size(args) // len(self.hosts))

    def parallel_sizes(self, args: Mapping[str, object], devices: int | None) -> dict[str, int]:
        """Those that `args` leaves open. Tensors are split within a host, where the links are fast."""
        given = flags.in_full(args)
        each, asked = self.cards_each(args, devices), flags.parallel_size(args)
        spare, odd = divmod(each * len(self.hosts), asked)
        tensor = 1 if TENSOR in given else spare if PIPELINE in given else gcd(spare, each)
        if odd or (PIPELINE in given and spare != tensor):
            raise ValueError(
                f"the parallel sizes in `args` multiply to {asked}, which does not suit {len(self.hosts)} hosts "
                f"with {each} `devices` each."
            )
        return flags.implied_sizes(args, {TENSOR: tensor, PIPELINE: spare // tensor})
