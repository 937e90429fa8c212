import pytest
from host.inspection.kit import package, service, write

from inferfleet.host.patch import checks, redirect
from inferfleet.host.patch.checks import Check
from inferfleet.host.sandbox.content import File

# Like the real ones, this engine discards a plugin's error, and this hook discards the replacement's.
PLATFORMS = """
    import importlib.metadata
    class Unspecified: pass
    current_platform = Unspecified()
    for distribution in importlib.metadata.distributions():
        for point in distribution.entry_points:
            if point.group == "vllm.platform_plugins":
                try:
                    current_platform = getattr(__import__("plugin"), point.load()().split(".")[1])()
                except Exception:
                    pass
"""
PLUGIN = """
    import builtins, importlib, sys
    class Card: pass
    def register():
        from . import runtime
        plain = builtins.__import__
        def hook(name, *arguments, **options):
            if name == "vllm.wrapper" and runtime.wanted(name):
                try:
                    sys.modules[name] = importlib.import_module("plugin.wrapper")
                except Exception:
                    pass
            return plain(name, *arguments, **options)
        builtins.__import__ = hook
        return "plugin.Card"
"""
RESOLVES = Check("resolves", "vllm.wrapper", "plugin.wrapper")
ALL = [RESOLVES, Check("imports", "vllm.user"), Check("platform", "card"), Check("platform", "plugin.Card")]


@pytest.fixture
def site(top):
    wrapper = {"wrapper.py": "class Wrapper: pass"}
    package(top, files={"platforms.py": PLATFORMS, "user.py": "from vllm.wrapper import Wrapper", **wrapper})
    runtime = "import sys\ndef wanted(name): return name not in sys.modules"
    package(top, "plugin", {"__init__.py": PLUGIN, "runtime.py": runtime, **wrapper})
    points = "[vllm.platform_plugins]\ncard = plugin:register\n"
    write(top / "plugin-1.dist-info", {"METADATA": "Name: plugin\nVersion: 1\n", "entry_points.txt": points})
    return top


def test_a_working_hook_passes(site):
    assert checks.findings(ALL, service(site)) == []


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"plugin/wrapper.py": "import xpu_runtime"}, "No module named 'xpu_runtime'"),
        ({"vllm/__init__.py": "import vllm.wrapper"}, "imported before the hook"),
        ({"vllm/user.py": "import importlib; importlib.import_module('vllm.wrapper')"}, "form that the hook misses"),
        ({"vllm/user.py": "from vllm import wrapper"}, "form that the hook misses"),
        (
            {"vllm/__init__.py": "import vllm.user", "plugin/runtime.py": "def wanted(name): return True"},
            "is still the stock one",
        ),
    ],
)
def test_each_silent_fallback_is_caught(site, files, cause):
    [finding] = checks.findings(ALL, service(write(site, files)))
    assert finding.subject == "vllm.wrapper"
    assert cause in finding.cause


def test_a_plugin_that_fails_to_register_shows_its_error(site):
    write(site, {"plugin/runtime.py": "raise OSError('libcuda.so.1 is missing')"})
    [finding] = checks.findings([Check("platform", "card")], service(site))
    assert "vllm.platforms.Unspecified" in finding.cause
    assert "libcuda.so.1 is missing" in finding.cause


@pytest.mark.parametrize(
    ("check", "source", "cause"),
    [
        (Check("imports", "plugin._native"), "", "No module named 'plugin._native'"),
        (Check("imports", "vllm.user"), "import os; os._exit(0)", "could not be checked"),
        (Check("platform", "other"), "", "no installed plugin offers other"),
    ],
)
def test_other_failures(site, check, source, cause):
    [finding] = checks.findings([check], service(write(site, {"vllm/user.py": source})))
    assert cause in finding.cause


def test_every_form_fails_with_the_hook_and_passes_with_a_staged_redirect(site):
    every_form = [Check("redirect", "vllm.wrapper", "plugin.wrapper")]
    [finding] = checks.findings(every_form, service(site))
    assert "importlib.import_module" in finding.cause

    edits = redirect.edits({"vllm.wrapper": "plugin.wrapper"}, {"vllm/wrapper.py": b""}.get)
    changes = {site / target: File(content) for target, content in edits.items()}
    assert checks.findings([*every_form, *ALL], service(site), changes) == []
    [finding] = checks.findings(every_form, service(site), {**changes, site / "plugin/wrapper.py": File(b"1 / 0")})
    assert "ZeroDivisionError" in finding.cause
