"""One start of vLLM: the model, and the flags with this version's defaults filled in."""

from __future__ import annotations

from dataclasses import dataclass

from ..base.errors import InputError
from ..base.vllm_flags import Flags
from ..model.config import ModelConfig
from . import context, engine, layers
from .shape import DTYPE_BYTES, Shape


@dataclass(frozen=True)
class Launch:
    config: ModelConfig
    shape: Shape
    flags: Flags
    version: engine.Version

    @property
    def is_v1(self) -> bool:
        return self.version >= engine.V1_BY_DEFAULT

    @property
    def value_bytes(self) -> int:
        return DTYPE_BYTES[self.shape.dtype]

    def size(self, kind: str) -> int:
        """How many ways one kind of parallelism splits, such as `tensor`."""
        return self.flags.count(f"{kind}-parallel-size") or 1

    @property
    def share(self) -> float:
        share = self.flags.real("gpu-memory-utilization")
        if share is not None and not 0 < share <= 1:
            raise InputError(f"--gpu-memory-utilization is {share:g}, and must be above 0 and at most 1.")
        return share or engine.default_share(self.version)

    @property
    def asked_length(self) -> int | None:
        """None if the engine is to take the longest that fits."""
        if self.flags.text("max-model-len") in ("-1", "auto"):
            return None
        return self.flags.count("max-model-len") or context.default_length(self.config, self.flags, self.version)

    @property
    def stages(self) -> list[range]:
        """The layers of each pipeline stage."""
        count, stages = self.shape.layers, self.size("pipeline")
        if stages > count:
            raise InputError(f"--pipeline-parallel-size is {stages}, but the model has only {count} layers.")
        sizes = [count // stages] * stages
        for spare in range(count % stages):
            sizes[-2 - spare if self.is_v1 else -1] += 1
        return [range(sum(sizes[:stage]), sum(sizes[: stage + 1])) for stage in range(stages)]

    def batch(self, length: int, device_bytes: float) -> engine.Batch:
        default = engine.default_batch(self.version, device_bytes, length, self.chunks_prefill(length))
        tokens = self.flags.count("max-num-batched-tokens") or default.tokens
        return engine.Batch(tokens, min(tokens, self.flags.count("max-num-seqs") or default.sequences))

    def chunks_prefill(self, length: int) -> bool:
        asked = self.flags.switch("enable-chunked-prefill")
        if asked is not None:
            return asked
        if self.is_v1:
            return True
        excluded = self.shape.multimodal or self.shape.latent or layers.window(self.config) or self.has_extra_weights
        return self.version >= engine.CHUNKS_LONG_CONTEXTS and length > engine.LONG_CONTEXT and not excluded

    @property
    def has_extra_weights(self) -> bool:
        drafts = any(name in self.flags for name in ("speculative-config", "speculative-model"))
        return drafts or bool(self.flags.switch("enable-lora"))
