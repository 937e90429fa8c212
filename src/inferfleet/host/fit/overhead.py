"""What the engine's start-up profile finds beside the weights. None of it is certain, so it never makes a `no`.

docs/development.md names the logs that each constant comes from.
"""

from __future__ import annotations

from . import engine
from .amount import Amount
from .engine import GIB
from .launch import Launch
from .parameters import Widths

_BYTES_PER_LOGIT = 38
_LEAN_BYTES_PER_LOGIT = 14.5
_PEAK = Amount(0, 1, 1.25)
_LOOSE_PEAK = Amount(0, 1.3, 1.5)
_RUNTIME = Amount(0, 0.25 * GIB, 0.7 * GIB)
_COLLECTIVES = Amount(0, 0.3 * GIB, 2 * GIB)
_NEWER_COLLECTIVES = Amount(0, 1.8 * GIB, 2 * GIB)
_GRAPHS = Amount(0, 1 * GIB, 2 * GIB)
_ENCODER = Amount(0, 0, 3 * GIB)


def activations(launch: Launch, batch: engine.Batch) -> Amount:
    """The larger of two peaks: the widest layer for a whole batch, and the sampler for all sequences."""
    widths, tensor = Widths.of(launch.config), launch.size("tensor")
    dense = 3 * widths.dense / tensor
    routed = widths.experts_per_token * (3 * widths.expert / tensor + widths.hidden)
    forward = batch.tokens * (max(dense, routed) + 3 * widths.hidden) * launch.value_bytes
    per_logit = _LEAN_BYTES_PER_LOGIT if launch.version >= engine.LEAN_SAMPLER else _BYTES_PER_LOGIT
    sampler = batch.sequences * widths.vocabulary * per_logit + 2 * batch.tokens * widths.hidden * launch.value_bytes
    peak = max(forward, sampler)
    # V0 fills the batch with pictures, so there the encoder's peak grows with the batch.
    if launch.version < engine.PROFILES_TENSORS or (launch.shape.multimodal and not launch.is_v1):
        return _LOOSE_PEAK * peak
    encoder = launch.shape.multimodal and not launch.flags.switch("skip-mm-profiling")
    return _PEAK * peak + (_ENCODER if encoder else Amount())


def runtime(launch: Launch, batch: engine.Batch) -> Amount:
    """Memory outside torch: libraries' workspaces, buffers between cards, and captured graphs where they count."""
    total = _RUNTIME
    if launch.size("tensor") > 1:
        total += _NEWER_COLLECTIVES if launch.version >= engine.LEAN_SAMPLER else _COLLECTIVES
    if launch.version >= engine.COUNTS_GRAPHS and not launch.flags.switch("enforce-eager"):
        total += _GRAPHS * (1 if batch.sequences > 256 else 0.5)
    return total
