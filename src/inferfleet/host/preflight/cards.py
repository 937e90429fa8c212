"""The cards against the engine's build and the model."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Iterator

from ..base.errors import FleetError
from ..fit.shape import Shape
from ..sandbox.content import Changes
from ..vendors.base import Card
from . import fatbin
from .case import Answer, Case, CudaFacts, ModelFacts
from .checks import Objection, not_checked

# Official wheels have one file at the compiler's default architecture, whose PTX suits every card.
STRAY_SHARE = 0.05


def objections(case: Case, answer: Answer, shape: Shape | None, changes: Changes) -> Iterator[Objection]:
    kinds = list({card.capability: card for card in reversed(case.cards)}.values())
    for card in kinds:
        yield from _features(case, card, answer.get("model", {}), shape)
    if cuda := answer.get("cuda"):
        yield from _driver(case, cuda)
        for library in map(Path, cuda["libraries"]):
            yield from _kernels(case, kinds, library, cuda, changes)
    for card in kinds if case.vendor.cuda_driver else ():
        if _version(card.capability) is None:
            yield not_checked(f"The features of {_title(card)}", "the driver does not tell its compute capability")


def _features(case: Case, card: Card, model: ModelFacts, shape: Shape | None) -> Iterator[Objection]:
    """`model` is what the engine reported. Without it, config.json decides, and nothing is certain."""
    capability, flags, args = _version(card.capability), case.flags, f"{case.variable}.args"
    dtype = model.get("dtype") or (shape and shape.dtype)
    quantization = model.get("quantization") or (shape and shape.quantization) or ""

    def lacks(feature: str) -> bool:
        first = case.vendor.capability_for.get(feature)
        return feature in case.vendor.lacks or bool(first and capability and capability < first)

    if dtype == "bfloat16" and lacks("bf16"):
        cause = f"The model would run in bfloat16, which {_title(card)} lacks."
        yield Objection("bf16_unsupported", cause, f"Set `dtype: half` in {args}.", certain=bool(model))
    minimum = divmod(model.get("minimum_capability", 0), 10)
    if case.vendor.cuda_driver and capability and capability < minimum:
        cause = "The engine's {} needs compute capability {}.{}, above {}.".format(quantization, *minimum, _title(card))
        yield Objection("quantization_unsupported", cause, "Serve a checkpoint in another format.", certain=True)
    elif "fp8" in quantization and lacks("fp8"):
        cause = f"The weights are FP8, in which {_title(card)} cannot compute. At best they are widened, which is slow."
        yield Objection("fp8_unsupported", cause, "Serve an unquantised, INT8, AWQ or GPTQ checkpoint.")
    if (flags.text("kv-cache-dtype") or "").startswith("fp8") and "fp8" in case.vendor.lacks:
        cause = f"The KV cache is FP8, which {_title(card)} lacks."
        yield Objection("fp8_unsupported", cause, f"Drop kv-cache-dtype from {args}.")
    if lacks("flash_attention"):
        backend = flags.text("attention-backend") or case.service.env.get("VLLM_ATTENTION_BACKEND", "")
        cause = f"FlashAttention does not run on {_title(card)}, and "
        if backend.upper().startswith("FLASH_ATTN"):
            fix = f"Drop attention-backend from {args}, and VLLM_ATTENTION_BACKEND from its env."
            yield Objection("flash_attn_pre_ampere", f"{cause}the deployment asks for it.", fix)
        elif model.get("flash_attn_in_encoder"):
            cause += "a vision encoder may call it because the package flash_attn is installed."
            yield Objection("flash_attn_pre_ampere", cause, "Use an engine without flash-attn.")


def _driver(case: Case, cuda: CudaFacts) -> Iterator[Objection]:
    built_for, driver = _version(cuda["built_for"]), _version(cuda.get("driver"))
    if built_for is None:
        cause = f"The engine's torch was built without CUDA, and this host's cards are {case.vendor.title}'s."
        yield Objection("device_not_detected", cause, "Put a CUDA build of torch in engine_packages.")
    elif driver and driver[0] < built_for[0]:
        # vLLM then gives its workers another driver library than the one that answered.
        may_be_compatible = "VLLM_ENABLE_CUDA_COMPATIBILITY" in case.service.env
        cause = f"The engine was built for CUDA {cuda['built_for']}, and the driver goes up to {cuda['driver']}."
        fix = f"Raise driver_version, or put builds for CUDA {driver[0]} in engine_packages."
        yield Objection("driver_too_old", cause, fix, certain=not may_be_compatible)


def _kernels(case: Case, cards: list[Card], library: Path, cuda: CudaFacts, changes: Changes) -> Iterator[Objection]:
    try:
        # Only an engine on the host has staged changes.
        listed = units_of(str(library), changes) if changes else case.call(units_of, str(library), {})
        units = {frozenset(fatbin.Image(*image) for image in unit): count for unit, count in listed}
        if not units:
            raise FleetError("it has no .nv_fatbin")
    except (FleetError, OSError) as error:
        yield not_checked(f"The architectures in {library}", error)
        return
    # The kernels that every model needs are compiled for the build's whole list, and special ones for a part of it.
    general = max(units, key=lambda unit: (len({image.number for image in unit}), units[unit]))
    built_for, driver = _version(cuda["built_for"]), _version(cuda.get("driver"))
    for card, capability in ((card, _version(card.capability)) for card in cards):
        if capability is None:
            continue
        number = 10 * capability[0] + capability[1]
        suitable = [image for image in general if image.suits(number)]
        fix = f"Put a build that includes sm_{number} in engine_packages."
        if not suitable:
            cause = f"{library} was built for {', '.join(map(str, sorted(general)))}, and not for {_title(card)}."
            # What a suffix rules out is less well documented, so here it rules out nothing.
            usable = (count for unit, count in units.items() if any(i._replace(suffix="").suits(number) for i in unit))
            yield Objection("no_kernel_image", cause, fix, certain=sum(usable) <= STRAY_SHARE * sum(units.values()))
        elif all(image.is_ptx for image in suitable) and built_for and driver and driver < built_for:
            cause = (
                f"{library} has only PTX for {_title(card)}. It comes from CUDA {cuda['built_for']}, and the driver "
                f"compiles up to {cuda['driver']}."
            )
            yield Objection("ptx_newer_than_driver", cause, f"{fix} Or raise driver_version.")


def units_of(path: str, changes: Changes) -> list[tuple[list[fatbin.Image], int]]:
    staged = changes.get(Path(path))
    source = staged.data if staged else Path(path)
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
        return [(list(unit), count) for unit, count in fatbin.units(stream).items()]


def _version(text: str | None) -> tuple[int, int] | None:
    match = re.match(r"(\d+)\.(\d+)", text or "")
    return (int(match[1]), int(match[2])) if match else None


def _title(card: Card) -> str:
    return f"card {card.index} ({', '.join(filter(None, [card.model, card.capability]))})"
