"""Installs that someone else changes between two runs."""

import shutil

import pytest
from host.patching.kit import SOURCES, install, write

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import api

MARK = {"replace": "vllm/config.py", "old": "LIMIT = 1", "new": "LIMIT = 1  # patched"}
IDEMPOTENT = """
import pathlib, vllm
config = pathlib.Path(vllm.__file__).with_name("config.py")
if "FIXED" not in config.read_text():
    config.write_text(config.read_text() + "FIXED = 1\\n")
"""


def test_a_script_that_had_nothing_to_do_runs_again_after_a_reinstall(machine):
    write(machine.served, {"config.py": "LIMIT = 1\nFIXED = 1\n"})
    bundle = machine.bundle({"script": "fix.py"}, files={"fix.py": IDEMPOTENT})
    assert "changed nothing" in machine.patch("apply", bundle)
    install(machine.site)
    assert str(machine.served / "config.py") in machine.patch("verify", bundle, status=1)
    machine.patch("apply", bundle)
    assert machine.both("config.py") == "LIMIT = 1\nFIXED = 1\n"


def test_a_file_that_an_upgrade_passes_by_keeps_its_original(machine):
    shutil.rmtree(machine.site / "vllm-0.6.3.dist-info")
    write(machine.served, {"version.py": "__version__ = '0.6.3'\n"})
    bundle = machine.bundle(MARK)
    machine.patch("apply", bundle)
    write(machine.served, {"version.py": "__version__ = '0.6.4'\n"})
    machine.patch("apply", bundle)
    assert machine.both("config.py") == "LIMIT = 1  # patched\n"
    machine.patch("revert")
    assert machine.both("config.py") == "LIMIT = 1\n"


def test_an_added_package_that_is_then_installed_for_real_stays(machine):
    files = {"plugin/__init__.py": "", "plugin/ours.py": ""}
    machine.patch("apply", machine.bundle({"copy": "plugin", "to": "plugin"}, files=files))
    plugin = install(machine.site, "2.0", {"__init__.py": "REAL = 1\n"}, "plugin")
    machine.patch("revert")
    assert {path.name: path.read_text() for path in plugin.iterdir()} == {"__init__.py": "REAL = 1\n"}


def test_a_script_runs_again_when_hand_patched_data_goes_back_to_stock(machine):
    stock = {**SOURCES, "config.txt": "LIMIT = 1\n"}
    for root in (machine.served, machine.other):
        write(install(root.parent, files=stock), {"config.txt": "LIMIT = 1\nFIXED = 1\n"})
    bundle = machine.bundle({"script": "fix.py"}, files={"fix.py": IDEMPOTENT.replace("config.py", "config.txt")})
    machine.patch("apply", bundle)
    install(machine.site, files=stock)
    machine.patch("apply", bundle)
    assert machine.both("config.txt") == "LIMIT = 1\nFIXED = 1\n"


def test_a_later_hand_patch_that_a_script_skips_is_watched(machine):
    machine.patch("apply", machine.bundle({"remove": "vllm/absent.py"}))
    write(machine.served, {"config.py": "LIMIT = 1\nFIXED = 1\n"})
    bundle = machine.bundle({"script": "fix.py"}, files={"fix.py": IDEMPOTENT})
    machine.patch("apply", bundle)
    assert api.guard(machine.top / "state") == []
    install(machine.site)
    with pytest.raises(FleetError, match="refusing to start"):
        api.guard(machine.top / "state")
    machine.patch("apply", bundle)
    assert machine.both("config.py") == "LIMIT = 1\nFIXED = 1\n"
    assert api.guard(machine.top / "state") == []
