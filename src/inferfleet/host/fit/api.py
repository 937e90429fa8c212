"""A model's shape, and whether it fits a card. Only the config and the heads of weight files are read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

from ..base.errors import InputError
from ..base.vllm_flags import Flags
from ..model.config import load
from . import cache, caveats, engine, refusals, weights
from .budget import NO, TIGHT, Budget, Verdict
from .judgement import Judgement, JudgementFields, judge
from .launch import Launch, Surroundings
from .shape import Shape, shape_of

MAX_GIB = 1 << 20


class EstimateFields(JudgementFields):
    head_size: int
    kv_heads: int
    kv_bytes_per_token: int
    caveats: list[str]


@dataclass(frozen=True)
class Estimate:
    """Sizes are per card. With pipeline stages they are those of the fullest."""

    head_size: int
    kv_heads: int
    kv_bytes_per_token: int
    judgement: Judgement | None
    caveats: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict | None:
        return self.judgement.verdict if self.judgement else None

    @property
    def cause(self) -> str:
        return self.judgement.cause if self.judgement else ""

    @property
    def fix(self) -> str:
        return self.judgement.fix if self.judgement else ""

    @property
    def max_model_len(self) -> int | None:
        return self.judgement.max_model_len if self.judgement else None

    def table(self) -> str:
        sizes = f"Head size {self.head_size}, KV heads {self.kv_heads}, KV bytes a token {self.kv_bytes_per_token}"
        doubts = [f"Outside what fit knows: {caveat}" for caveat in self.caveats]
        return "\n".join([sizes, *(self.judgement.table() if self.judgement else []), *doubts])

    def as_json(self) -> EstimateFields:
        sizes = EstimateFields(
            head_size=self.head_size,
            kv_heads=self.kv_heads,
            kv_bytes_per_token=self.kv_bytes_per_token,
            caveats=list(self.caveats),
        )
        return {**sizes, **self.judgement.as_json()} if self.judgement else sizes


def shape(model: Path, words: Sequence[str] = (), engine_version: str | None = None) -> Shape:
    return _launch(model, words, engine_version).shape


def estimate(
    model: Path,
    words: Sequence[str] = (),
    engine_version: str | None = None,
    device_gib: float | None = None,
    weights_gib: float | None = None,
    surroundings: Surroundings | None = None,
    *,
    memory_only: bool = False,
) -> Estimate:
    """`words` are vLLM's flags. `device_gib` and `weights_gib` are for one card."""
    for name, size in (("A card's memory", device_gib), ("The weights' size", weights_gib)):
        if size is not None and not 0 < size <= MAX_GIB:
            raise InputError(f"{name} is {size:g} GiB, and must be above 0 and at most {MAX_GIB}.")
    launch = replace(_launch(model, words, engine_version), surroundings=surroundings or Surroundings())
    judgement = None
    if device_gib is not None:
        sizes, source = weights.per_stage(launch, model, weights_gib)
        judgement = judge(Budget(launch, device_gib * engine.GIB, sizes), source)
        refused = None if memory_only else refusals.first(launch.shape, launch.flags, launch.surroundings.env)
        if refused and judgement.verdict != NO:
            judgement = replace(judgement, verdict=TIGHT, cause=refused.cause, fix=refused.fix)
    return Estimate(
        head_size=launch.shape.head_size,
        kv_heads=-(-launch.shape.kv_heads // launch.size("tensor")),
        kv_bytes_per_token=max(cache.bytes_per_token(launch, stage) for stage in launch.stages),
        judgement=judgement,
        caveats=caveats.of(launch),
    )


def _launch(model: Path, words: Sequence[str], engine_version: str | None) -> Launch:
    flags, version = Flags(words), engine.parse_version(engine_version)
    config = load(model, flags.mapping("hf-overrides"))
    return Launch(config, shape_of(config, flags, version), flags, version)
