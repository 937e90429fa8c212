"""What the engine's own errors mean. One that no rule knows may come of how it was asked, so it only warns."""

from __future__ import annotations

import dataclasses
import re
from typing import Iterator, Sequence

from .case import Answer, Case, Failure
from .checks import Objection, not_checked, sentence

NEWER_ENGINE = "Install a vLLM that supports this model (engine_packages), or add a bundle that does (patch_bundles)."
COMPLETE_ENGINE = "Put a complete vLLM, built for these cards and this torch, in engine_packages."
# The first match counts. `{deployment}` is the deployment's variable.
RULES = (
    (
        "python_too_old",
        r"'(type|ABCMeta)' object is not subscriptable|unsupported operand type\(s\) for \|: '(type|types\.|_?[A-Z])"
        r"|^SyntaxError|cannot import name '\w+' from '(typing|enum|itertools|functools|datetime)'",
        "Use a newer Python (engine_base_python, or engine_python), or a build made for this one.",
    ),
    (
        "abi_undefined_symbol",
        r"undefined symbol",
        "That library was built against another torch. Pin builds that belong together in engine_packages.",
    ),
    (
        "glibc_too_old",
        r"(GLIBC|GLIBCXX|CXXABI)_[\d.]+\W+not found",
        "Put a build for this system's glibc in engine_packages, or upgrade the system.",
    ),
    (
        "cuda_library_missing",
        r"lib(cu|nccl|nv)[\w.+-]*: cannot open shared object",
        "Install vLLM and torch builds for the same runtime (engine_packages), or add the library's folder to "
        "LD_LIBRARY_PATH in serve_env.",
    ),
    (
        "transformers_too_old",
        r"Transformers does not recognize this architecture|(cannot import name '\w+' from|No module named) "
        r"'transformers[.']",
        "Add a transformers that knows this model and suits this vLLM to engine_packages.",
    ),
    (
        "library_missing",
        r"cannot open shared object",
        "Add its package to engine_system_packages, or its folder to LD_LIBRARY_PATH in serve_env.",
    ),
    ("vllm_c_missing", r"No module named 'vllm\._C", COMPLETE_ENGINE),
    (
        "python_module_missing",
        r"No module named|No package metadata",
        "Add it to engine_packages, or mend the bundle that imports it.",
    ),
    (
        "package_conflict",
        r"cannot import name|is required for a normal functioning",
        "Pin versions that belong together in engine_packages, or mend the bundle that imports it.",
    ),
    (
        "architecture_unsupported",
        r"Model architectures? .* (are not supported for now|not supported (in-tree )?anymore)",
        NEWER_ENGINE,
    ),
    (
        "remote_code_needed",
        r"trust_remote_code=True",
        "If you trust the model's code, set `trust-remote-code: true` in {deployment}.args.",
    ),
    (
        "context_above_model_limit",
        r"max_model_len .* is greater than the derived",
        "Lower max-model-len in {deployment}.args, or extend the model's context with rope scaling.",
    ),
    (
        "heads_not_divisible_by_tp",
        r"attention heads .* must be divisible",
        "Set {deployment}.devices to a divisor of the heads, or use pipeline-parallel-size in its args.",
    ),
    (
        "quantization_unsupported",
        r"Unknown quantization method|quantization is currently not supported|does not match the quantization",
        "Check `quantization` in {deployment}.args, or serve a checkpoint in a format that this engine has.",
    ),
)
# A vendor's worker may mend an import, or load models its own way, after the point at which the probe stops.
CERTAIN_IN_MODEL_CODE = ("python_too_old", "abi_undefined_symbol", "glibc_too_old")
STEPS = {
    "import": ("import_failed", "The engine does not import"),
    "setup": ("config_rejected", "The engine cannot set itself up"),
    "config": ("config_rejected", "The engine rejects the model"),
    "model": ("model_import_failed", "The engine cannot load the model's code"),
    "ops": ("vllm_c_missing", "The engine's compiled ops do not import"),
}


def objections(case: Case, answer: Answer, architectures: Sequence[str]) -> Iterator[Objection]:
    for gap in answer["gaps"]:
        yield not_checked(gap["what"], gap["why"])
    for failure in answer["failures"]:
        if failure["step"] == "flags":
            # vLLM goes on without a plugin that could not open its card, and so without the plugin's flags.
            yield dataclasses.replace(_of_flags(case, failure["error"]), certain=not failure["handicap"])
        elif failure["step"] == "ops":
            yield from _of_ops(case, answer, failure["error"])
        elif failure["handicap"]:
            yield not_checked("The engine", f"{failure['handicap']}. It said {failure['error']}")
        else:
            is_unknown = failure["step"] == "config" and _knows_none_of(answer, architectures)
            yield (found := _of_start(case, failure, architectures[0] if is_unknown else None))
            # A newer transformers would only uncover this one.
            if is_unknown and found.check == "transformers_too_old":
                cause = f"vLLM {case.engine_version} does not know {architectures[0]} either."
                yield Objection("architecture_unsupported", cause, NEWER_ENGINE)


def _knows_none_of(answer: Answer, architectures: Sequence[str]) -> bool:
    known = answer.get("architectures", [])
    # An engine that can fall back on transformers' own models may load any.
    may_load = any(name in architectures or name.startswith("Transformers") for name in known)
    return bool(known and architectures) and not may_load


def _of_flags(case: Case, error: str) -> Objection:
    cause = f"vLLM {case.engine_version} rejects its command line: {sentence(error)}"
    if re.match("unrecognized arguments|ambiguous option", error):
        fix = f"Correct or drop it in {case.variable}.args, or install an engine that has it."
        if "--no-" in error:
            fix += " `false` becomes --no-NAME; null leaves a flag out."
        return Objection("unknown_cli_flag", cause, fix, certain=True)
    return Objection("bad_flag_value", cause, f"Correct it in {case.variable}.args.", certain=True)


def _of_ops(case: Case, answer: Answer, error: str) -> Iterator[Objection]:
    check, fix = _rule_for(case, error) or ("vllm_c_missing", COMPLETE_ENGINE)
    is_stock = answer["platform"].startswith("vllm.")
    # Builds that bring their own kernels, or try several libraries, log this at every start.
    are_needed = is_stock and not answer["ops_loaded"] and (case.vendor.stock_kernels or not case.cards)
    if are_needed or "No module named" not in error:
        yield Objection(check, f"{STEPS['ops'][1]}: {sentence(error)}", fix, are_needed and case.vendor.stock_kernels)


def _of_start(case: Case, failure: Failure, unknown_architecture: str | None) -> Objection:
    step, error = failure["step"], failure["error"]
    check, opening = STEPS[step]
    cause = f"{opening}: {sentence(error)}"
    if rule := _rule_for(case, error):
        certain = step != "model" or case.vendor.stock_kernels or rule[0] in CERTAIN_IN_MODEL_CODE
        return Objection(rule[0], cause, rule[1], certain)
    if "Failed to infer device type" in error:
        fix = "Check that engine_packages has the build or the plugin for this host's cards."
        return Objection("device_not_detected", cause, fix)
    if unknown_architecture:
        cause = f"vLLM {case.engine_version} does not know {unknown_architecture}, and trips over its config: {error}."
        return Objection("vllm_too_old_for_model", cause, NEWER_ENGINE, certain=True)
    fix = f"The start will probably fail the same way. Check {case.variable}, engine_packages and patch_bundles."
    return Objection(check, cause, fix)


def _rule_for(case: Case, error: str) -> tuple[str, str] | None:
    text = " ".join(error.split())
    matching = ((check, fix) for check, pattern, fix in RULES if re.search(pattern, text))
    return next(((check, fix.format(deployment=case.variable)) for check, fix in matching), None)
