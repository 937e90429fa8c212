"""The compiler that vLLM's sampler needs on the CPU."""

import pytest

from inferfleet.host.preflight import engine_probe
from inferfleet.host.serve import recovery
from inferfleet.host.serve.release import Release
from inferfleet.host.serve.state import HostState

CHECK = ["triton_toolchain_missing"]
HELPER = "vllm/v1/sample/ops/logprobs.py"


@pytest.fixture
def cpu(rig):
    """An engine that compiles its sampler, on a host with Python's headers and no compiler."""
    rig.append("vllm/platforms.py", "current_platform.device_type = 'cpu'")
    rig.append("vllm/platforms.py", "current_platform.simple_compile_backend = 'inductor'")
    rig.append("vllm/config.py", "ModelConfig.runner_type = 'generate'")
    rig.append("vllm/__init__.py", f"import sysconfig; sysconfig.get_path = lambda *_: {str(rig.site)!r}")
    rig.write(HELPER, "class batched_count_greater_than: _torchdynamo_orig_callable = None")
    rig.write("torch/_dynamo/config.py", "disable = suppress_errors = False")
    rig.write("torch/_inductor/config.py", "import os\nclass cpp: cxx = (None, os.environ.get('CXX', 'g++'))")
    rig.write("Python.h", "")
    rig.env["PATH"] = str(rig.site)
    return rig


def make_current(name, env):
    Release("old", {}, "cpu", {}, {}, {}, {}, {name: {"env": env}}, {}, {}).save()
    HostState(current="old", installed="old").save()


def test_the_refusal_names_the_cause_and_both_fixes_and_can_be_waived(cpu):
    text = cpu.judge().is_(CHECK)
    for words in ("logprobs would kill", "lacks g++.", "engine_system_packages", "TORCHDYNAMO_DISABLE", "tiny.env"):
        assert words in text
    cpu.judge(waive=CHECK).is_(warnings=CHECK)


def test_the_tools_are_looked_for_though_the_answer_is_cached(cpu, monkeypatch):
    cpu.judge().is_(CHECK)
    monkeypatch.delattr(engine_probe, "ask")
    (cpu.site / "g++").touch(0o755)
    cpu.judge().is_()
    (cpu.site / "Python.h").unlink()
    assert f"lacks {cpu.site}/Python.h." in cpu.judge().is_(CHECK)
    (cpu.site / "g++").unlink()
    assert "lacks g++ and" in cpu.judge().is_(CHECK)


def test_the_answer_of_an_older_probe_is_not_used(cpu, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(engine_probe, "probe", recovery)  # Any other source will do.
        older.setattr(engine_probe, "ask", lambda *_: {"failures": [], "gaps": []})
        cpu.judge().is_()
    cpu.judge().is_(CHECK)


def test_the_environment_may_name_the_tools(cpu):
    (cpu.site / "Python.h").rename(cpu.top / "Python.h")
    (cpu.site / "g++").touch(0o755)
    cpu.env.update(CXX="clang++", CPATH=str(cpu.top))
    assert "lacks clang++." in cpu.judge().is_(CHECK)
    (cpu.site / "clang++").touch(0o755)
    cpu.judge().is_()


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("vllm/platforms.py", "current_platform.device_type = 'cuda'"),
        ("vllm/platforms.py", "current_platform.simple_compile_backend = 'eager'"),
        ("vllm/platforms.py", "del current_platform.simple_compile_backend"),
        ("vllm/config.py", "ModelConfig.runner_type = 'pooling'"),
        (HELPER, "def batched_count_greater_than(): pass"),
        (HELPER, "raise ModuleNotFoundError"),
        ("torch/_dynamo/config.py", "disable = True"),
        ("torch/_dynamo/config.py", "suppress_errors = True"),
    ],
)
def test_an_engine_that_does_not_compile_there_draws_no_word(cpu, file, code):
    cpu.append(file, code)
    assert cpu.judge().is_() == ""


@pytest.mark.parametrize(
    ("name", "env", "is_shared"),
    [
        ("tiny", {}, True),
        ("tiny", {"TORCHDYNAMO_DISABLE": "0"}, True),
        ("other", {}, False),
        ("tiny", {"TORCHDYNAMO_DISABLE": "1"}, False),
        ("tiny", {"TORCH_COMPILE_DISABLE": "1"}, False),
        ("tiny", {"TORCHDYNAMO_SUPPRESS_ERRORS": "1"}, False),
        ("tiny", {"CXX": "clang++"}, False),
    ],
)
def test_a_fault_that_the_current_release_shares_only_warns(cpu, name, env, is_shared):
    make_current(name, env)
    cpu.judge().is_(*(([], CHECK) if is_shared else (CHECK, [])))


def test_the_repair_of_a_lost_record_is_not_held_up(cpu, monkeypatch):
    HostState(current="lost", installed="lost").save()
    monkeypatch.setattr(recovery, "deployments_on_disk", lambda: ["tiny"])
    cpu.judge().is_(warnings=CHECK)


def test_a_units_own_environment_may_turn_compiling_off(cpu):
    cpu.systemd = {"EnvironmentFile": "/etc/site.env"}
    cpu.judge().is_(warnings=CHECK)
