"""The model's shape and size against the deployment's."""

from __future__ import annotations

from typing import Iterator

from ..fit import api as fit
from ..fit import refusals
from ..fit.launch import Surroundings
from ..fit.shape import Shape
from .case import Answer, Case
from .checks import Objection, not_checked, sentence


def objections(case: Case, answer: Answer, shape: Shape) -> Iterator[Objection]:
    model = answer.get("model")
    if model is None:
        yield from _by_the_config_alone(case, shape)
    elif not model.get("head_size_accepted", True):
        cause = f"None of the engine's usual attention backends takes the model's head size, {model['head_size']}."
        fix = (
            "If the kernels have that size, add the bundle model-head-size to patch_bundles. If not, change the engine."
        )
        yield Objection("head_size_unsupported", cause, fix)
    yield from _kv_heads(case, shape)
    yield from _memory(case)


def _by_the_config_alone(case: Case, shape: Shape) -> Iterator[Objection]:
    """The engine did not get as far as these. A bundle may lift either limit, so they only warn."""
    if cause := refusals.of_attention_heads(shape, case.flags):
        yield Objection("heads_not_divisible_by_tp", cause, f"Set {case.variable}.devices to a divisor of the heads.")
    if cause := refusals.of_context(shape, case.flags, case.service.env):
        yield Objection("context_above_model_limit", cause, f"Lower it in {case.variable}.args.")


def _kv_heads(case: Case, shape: Shape) -> Iterator[Objection]:
    """The engine asserts this only as it builds the layers, and a vendor's may not."""
    if cause := refusals.of_kv_heads(shape, case.flags):
        fix = f"Set {case.variable}.devices to a divisor or a multiple of {shape.kv_heads}."
        yield Objection("heads_not_divisible_by_tp", cause, fix)


def _memory(case: Case) -> Iterator[Objection]:
    totals = [card.memory_total_mib or 0 for card in case.cards]
    if not totals:
        return
    if not all(totals):
        yield not_checked("The memory fit", "the driver does not tell the cards' memory, or is not installed yet")
        return
    around = Surroundings(case.cards[0].model, case.service.env)
    estimate = fit.estimate(
        case.model, case.command[3:], case.engine_version, min(totals) / 1024, surroundings=around, memory_only=True
    )
    if estimate.verdict in ("tight", "no"):
        fix = f"{sentence(estimate.fix)}\n{estimate.table()}"
        yield Objection("memory_fit", sentence(estimate.cause), fix, certain=estimate.verdict == "no")
