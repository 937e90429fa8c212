"""What the engine is asked, and how far its answers are believed."""

import socket

import pytest
from host.inspection.kit import contents
from host.preflight.rig import ENTRY_POINT

from inferfleet.host.preflight import engine_probe

REGISTRY = "vllm/model_executor/models.py"
NO_OPS = "import logging; logging.getLogger('vllm').warning('Failed to import from vllm._C with %r', {})"
ABSENT = "ModuleNotFoundError(\"No module named 'vllm._C'\")"


def raise_in_config(rig, statement):
    rig.append("vllm/config.py", f"def fail(self, options):\n    {statement}\nModelConfig.__init__ = fail")


@pytest.mark.parametrize("entry", ["vllm.entrypoints.openai.api_server --model", "vllm.entrypoints.cli.main serve"])
def test_a_sound_deployment_draws_no_word(rig, entry):
    rig.entry = entry.split()
    assert rig.judge("--max-model-len", "2048").is_() == ""


def test_findings_come_together_with_their_fixes_and_waivers(rig):
    rig.configure(architectures=["Novel"])
    text = rig.judge("--omni").is_(["unknown_cli_flag", "architecture_unsupported"])
    assert "unrecognized arguments: --omni. Fix: Correct or drop it in serve_deployments.tiny.args" in text
    assert "preflight_waive: [architecture_unsupported, unknown_cli_flag]" in text
    rig.judge("--omni", waive=["unknown_cli_flag"]).is_(["architecture_unsupported"], ["unknown_cli_flag"])


def test_the_engine_decides_on_heads_and_context(rig):
    rig.judge("-tp", "3").is_(["heads_not_divisible_by_tp"])
    rig.judge("--max-model-len", "4096").is_(["context_above_model_limit"])
    rig.append("vllm/config.py", "ModelConfig.verify_with_parallel_config = lambda *_: None")
    rig.judge("-tp", "3").is_()


@pytest.mark.parametrize(("cards", "warnings"), [(2, []), (4, ["heads_not_divisible_by_tp"]), (20, [])])
def test_kv_heads_must_split_or_be_copied_evenly(rig, cards, warnings):
    rig.configure(num_attention_heads=40, num_key_value_heads=10, hidden_size=2560)
    rig.judge("-tp", str(cards)).is_(warnings=warnings)


def test_the_config_still_warns_when_the_engine_stops_early(rig):
    verdict = rig.judge("--port", "x", "-tp", "3", "--max-model-len", "4096")
    verdict.is_(["bad_flag_value"], ["heads_not_divisible_by_tp", "context_above_model_limit"])


def test_a_head_size_that_no_backend_lists_warns(rig):
    rig.write("vllm/attention/ops/paged_attn.py", "class PagedAttention: get_supported_head_sizes = lambda: [64, 128]")
    rig.judge().is_()
    rig.configure(hidden_size=80)
    assert "head size, 40" in rig.judge("--seed", "1").is_(warnings=["head_size_unsupported"])


def test_an_engine_older_than_the_model(rig):
    rig.configure(architectures=["Qwen2VLForConditionalGeneration"])
    raise_in_config(rig, "assert 'factor' in {}")
    assert "assert 'factor' in" in rig.judge().is_(["vllm_too_old_for_model"])
    rig.append(REGISTRY, "ARCHITECTURES.append('TransformersForCausalLM')")
    rig.judge().is_(warnings=["config_rejected"])


def test_a_transformers_older_than_the_model(rig):
    raise_in_config(rig, "raise ValueError('model type `x` but Transformers does not recognize this architecture.')")
    rig.judge().is_(["transformers_too_old"])
    rig.configure(architectures=["Novel"])
    rig.judge().is_(["transformers_too_old"], ["architecture_unsupported"])


def test_a_python_too_old_for_the_models_code_behind_the_registrys_own_error(rig):
    rig.append(
        REGISTRY,
        """
        import logging
        def load(name):
            error = TypeError("'ABCMeta' object is not subscriptable")
            logging.getLogger(__name__).error("Error in loading model architecture", exc_info=error)
        ModelRegistry._try_load_model_cls = load
        """,
    )
    rig.judge().is_(["python_too_old"])
    raise_in_config(rig, "ModelRegistry._try_load_model_cls(''); raise ValueError('Model architectures [] failed')")
    rig.judge().is_(["python_too_old"])


def test_a_bare_folder_named_vllm_is_not_taken_for_the_engine(rig):
    (rig.site / "vllm/__init__.py").unlink()
    assert "does not find vllm" in rig.judge().text


@pytest.mark.parametrize(
    ("vendor", "error", "refusals", "warnings"),
    [
        ("nvidia", ABSENT, ["vllm_c_missing"], []),
        ("nvidia", "ImportError('_C.so: undefined symbol: _ZN3c10')", ["abi_undefined_symbol"], []),
        ("nvidia", "ImportError('libcudart.so.13: cannot open shared object file')", ["cuda_library_missing"], []),
        ("amd", 'ImportError("libc.so.6: version `GLIBC_2.32\' not found")', ["glibc_too_old"], []),
        ("iluvatar", ABSENT, [], []),
        ("kunlun", "ImportError('_C.so: undefined symbol: _ZN3c10')", [], ["abi_undefined_symbol"]),
    ],
)
def test_compiled_ops_are_demanded_only_of_vendors_that_use_them(rig, vendor, error, refusals, warnings):
    rig.use_cards(vendor, "9.0")
    rig.write("vllm/_custom_ops.py", NO_OPS.format(error))
    rig.judge().is_(refusals, warnings)


def test_one_absent_library_is_no_fault_when_another_has_loaded(rig):
    rig.use_cards("nvidia", "9.0")
    rig.use_cuda("12.8", 12080, "sm_90")
    rig.append("vllm/_custom_ops.py", NO_OPS.format(ABSENT))
    rig.judge().is_()


@pytest.mark.parametrize(
    ("code", "refusals", "warnings"),
    [
        ("import absent_module", ["python_module_missing"], []),
        ("from os import nothing", ["package_conflict"], []),
        ("raise RuntimeError('the card is busy')", [], ["import_failed"]),
        ("import os; os.abort()", [], ["not_checked"]),
        ("import time; time.sleep(600)", [], ["not_checked"]),
        ("import asyncio; asyncio.run(asyncio.sleep(600))", [], ["not_checked"]),
        ("import socket\ntry: socket.getaddrinfo('localhost', 1)\nfinally: import fetched", [], ["not_checked"]),
    ],
)
def test_only_a_known_error_of_the_engines_own_refuses(rig, code, refusals, warnings):
    rig.write(ENTRY_POINT, code)
    text = rig.judge(timeout=3 if "time.sleep" in code else 120).is_(refusals, warnings)
    assert ("no answer" in text) == ("time.sleep" in code)


@pytest.mark.parametrize("missing", ["config.py", "engine/arg_utils.py", "_custom_ops.py", "platforms.py"])
def test_a_build_laid_out_otherwise_warns(rig, missing):
    (rig.site / "vllm" / missing).unlink()
    rig.judge().is_(warnings=["not_checked"])


def test_a_wrapper_that_forgives_unknown_flags_is_believed(rig):
    rig.append(
        "vllm/__init__.py",
        """
        import argparse, sys
        strict = argparse.ArgumentParser.parse_args
        def lenient(parser):
            try:
                return strict(parser)
            except SystemExit:
                return strict(parser, sys.argv[1:-1])
        argparse.ArgumentParser.parse_args = lenient
        """,
    )
    rig.judge("--vendor-flag").is_()


def test_a_units_own_environment_makes_nothing_certain(rig):
    rig.systemd = {"EnvironmentFile": "/etc/site.env"}
    rig.judge("--omni").is_(warnings=["unknown_cli_flag"])


def test_a_card_in_use_is_not_opened(rig):
    rig.write("torch/__init__.py", "from . import cuda")
    rig.write("torch/cuda.py", "def _lazy_init(): raise ImportError('No module named opened')")
    rig.append("vllm/__init__.py", "import torch; torch.cuda._lazy_init()")
    rig.use_cards("iluvatar", "ivcore10", used=20000)
    assert "wants to open a card" in rig.judge().is_(warnings=["not_checked"])
    rig.use_cards("iluvatar", "ivcore10", used=100)
    assert "opened" in rig.judge().is_(["python_module_missing"])


def test_a_flag_of_a_plugin_that_was_kept_off_its_card_only_warns(rig):
    rig.write("torch/__init__.py", "from . import cuda")
    rig.write("torch/cuda.py", "def _lazy_init(): pass")
    rig.append("vllm/__init__.py", "import torch\ntry: torch.cuda._lazy_init()\nexcept Exception: pass")
    rig.use_cards("iluvatar", "ivcore10", used=20000)
    rig.judge("--plugins-flag").is_(warnings=["unknown_cli_flag"])
    rig.use_cards("iluvatar", "ivcore10", used=100)
    rig.judge("--plugins-flag").is_(["unknown_cli_flag"])


def test_the_engine_reaches_neither_the_hosts_disk_nor_its_ports(rig):
    (rig.top / "open").mkdir()
    (rig.top / "open").chmod(0o777)
    with socket.create_server(("127.0.0.1", 0)) as live:
        bind = f"socket.socket().bind({live.getsockname()!r})"
        rig.append("vllm/__init__.py", f"import os, socket; {bind}; open({str(rig.top / 'open/x')!r}, 'w')")
        rig.append("vllm/__init__.py", "os.makedirs(os.path.expanduser('~/.cache'))")
        before = contents(rig.top)
        rig.judge(check=True).is_()
    assert contents(rig.top) == before


def test_clean_answers_are_cached_and_failures_are_not(rig, monkeypatch):
    asked, ask = [], engine_probe.ask
    monkeypatch.setattr(engine_probe, "ask", lambda *arguments: asked.append(1) or ask(*arguments))
    rig.append("vllm/__init__.py", "import added_by_hand")
    rig.judge().is_(["python_module_missing"])
    rig.write("added_by_hand.py", "")
    rig.judge().is_()
    rig.judge().is_()
    assert len(asked) == 2
    rig.judge("--seed", "1")
    rig.env["NAME"] = "value"
    rig.judge("--seed", "1")
    rig.stamp = "upgraded"
    rig.judge("--seed", "1")
    assert len(asked) == 5
    for answer in (rig.top / "state/preflight").iterdir():
        answer.write_text("{")
    rig.judge("--seed", "1").is_()


def test_a_dry_run_on_a_bare_host_says_what_it_cannot_ask(rig):
    rig.present, rig.model = False, rig.top / "undelivered"
    assert "dry run" in rig.judge(check=True).is_(warnings=["not_checked"])
    rig.judge(check=True, waive=["not_checked"]).is_()
