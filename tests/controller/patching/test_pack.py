"""The packed file, run by a bare interpreter that can make no namespace."""

import ctypes
import errno
import json
import os
import shutil
import struct
import subprocess
import sys

import pytest
from click.testing import CliRunner
from controller.patching.rig import compiled
from host.patching.kit import install, snapshot, write

from inferfleet.cli import main
from inferfleet.host.patch import packed
from inferfleet.host.patch.discovery import walk

UNSHARE = {"x86_64": 272, "aarch64": 97}
EDIT = "import os, vllm\nopen(vllm.__path__[0] + '/config.py', 'a').write('EDITED = True\\n')\n"


def forbid_unshare():
    """With a seccomp filter, as a container runtime does."""
    rules = [(0x20, 0, 0, 0), (0x15, 0, 1, UNSHARE[os.uname().machine]), (6, 0, 0, 0x50000 | errno.EPERM)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in [*rules, (6, 0, 0, 0x7FFF0000)]))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0


def pack(*arguments, output, status=0):
    result = CliRunner().invoke(main, ["patch", "pack", *map(str, arguments), "--output", str(output)])
    assert result.exit_code == status, result.output
    return result.output


def packing(machine, *arguments):
    """A function that runs the packed file, and gives its output."""
    file = machine.top / "补丁 1.pyz"
    pack(*arguments, output=file)

    def run(*words, status=0, **env):
        argv = [machine.python, file, *words, *machine.options()]
        ended = subprocess.run(argv, env=env, capture_output=True, text=True, preexec_fn=forbid_unshare)
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    return run


def test_every_kind_of_step_applies_once_verifies_and_reverts(machine):
    pristine, folder = machine.snapshot(), machine.top / "opt/新 lib"
    manifest = f"""\ufeffrequires: {{packages: {{vllm: ">=0.6,<0.7"}}, vendor: iluvatar}}
folders: ["{folder}"]
steps:
  - {{copy: fast, to: vllm/fast}}
  - {{library: libk.so, to: vllm/}}
  - {{replace: vllm/config.py, old: "1", new: "2  # 上限"}}
  - {{diff: fix.patch}}
  - {{script: 修 改.sh}}
  - {{head_sizes: model}}
  - {{remove: vllm/ops/__init__.py}}
  - {{redirect: vllm.ops.attention, to: vllm.fast.sizes}}
"""
    script = f"\ufeffecho 'N = 1' >> '{machine.served}/config.py'\r\nmkdir '{folder}'; touch '{folder}/t'\r\n"
    files = {
        "bundle.yml": manifest.replace("\n", "\r\n").encode(),
        "fast/sizes.py": "def get_supported_head_sizes():\n    return [64]\n",
        "libk.so": compiled("int k;", tmp=machine.top),
        "fix.patch": "--- a/vllm/config.py\n+++ b/vllm/config.py\n@@ -1 +1 @@\n-LIMIT = 2  # 上限\n+LIMIT = 3\n",
        "修 改.sh": script.encode(),
    }
    model = write(machine.top / "model", {"config.json": '{"head_dim": 72}'})
    run = packing(machine, write(machine.top / "我的 bundle", files), "--model", model)
    shutil.rmtree(machine.top / "我的 bundle")

    assert "the script has not run" in run("verify", status=1)
    assert machine.snapshot() == pristine
    run("apply", HOSTNAME="one", HF_TOKEN="hunter2", PIP_INDEX_URL="https://me:hunter2@example.invalid")
    assert (machine.both("config.py"), (folder / "t").exists()) == ("LIMIT = 3\nN = 1\n", True)
    assert machine.evaluate("from vllm.ops import attention as a; print(a.get_supported_head_sizes())") == "[64, 72]"
    assert "hunter2" not in (machine.top / "state/state.json").read_text()

    patched = machine.snapshot(), snapshot(machine.top / "state")
    assert not json.loads(run("apply", "--json", HOSTNAME="two"))["changed"]
    assert (machine.snapshot(), snapshot(machine.top / "state")) == patched
    run("verify")
    write(machine.other, {"config.py": ""})
    assert f"drift: {machine.other}/config.py" in run("verify", status=1)
    run("revert")
    assert machine.snapshot() == pristine


def test_a_script_that_fails_on_the_second_install_changes_nothing(machine):
    pristine = machine.snapshot()
    files = {"s.py": f"{EDIT}assert 'vendor' not in vllm.__file__, 'no anchor'", "new.py": ""}
    run = packing(machine, machine.bundle({"copy": "new.py", "to": "vllm/a/"}, {"script": "s.py"}, files=files))
    assert "no anchor" in run("apply", status=1)
    assert machine.snapshot() == pristine


@pytest.mark.parametrize("signal", [9, 15])
def test_a_run_that_is_ended_in_a_script_loses_no_original(machine, signal):
    pristine = machine.snapshot()
    run = packing(machine, machine.bundle({"script": "s.py"}, files={"s.py": f"{EDIT}os.kill(os.getppid(), {signal})"}))
    run("apply", status=-9 if signal == 9 else 1, TMPDIR=str(machine.top))
    if signal == 9:
        assert "unfinished" in run("verify", status=1)
        assert "were put back" in run("revert")
    assert machine.snapshot() == pristine


def test_after_a_kill_a_new_version_is_not_overwritten_with_the_old(machine):
    run = packing(machine, machine.bundle({"script": "s.py"}, files={"s.py": f"{EDIT}os.kill(os.getppid(), 9)"}))
    run("apply", status=-9, TMPDIR=str(machine.top))
    install(machine.site, "0.7.0")
    upgraded = machine.snapshot()
    assert "Start again from the image" in run("revert", status=1)
    assert machine.snapshot() == upgraded


def test_a_failed_check_changes_nothing_and_can_be_skipped(machine):
    pristine, files = machine.snapshot(), {"k.py": "import driver"}
    run = packing(machine, machine.bundle({"copy": "k.py", "to": "vllm/"}, files=files, checks=[{"imports": "vllm.k"}]))
    assert "--skip-trials" in run("apply", status=1)
    assert machine.snapshot() == pristine
    run("apply", "--skip-trials")
    assert machine.both("k.py") == "import driver"


def test_the_service_is_this_python_if_it_loads_vllm_and_else_that_of_the_only_install(machine, monkeypatch):
    def pythons():
        return [service["python"] for service in packed._where(None, [])["services"]]

    image, search = machine.top / "image", walk.sites_on_host
    bare = machine.top / "venv/bin/python3"
    shutil.copytree(machine.top / "venv", image / "root/env", symlinks=True)
    monkeypatch.setattr(walk, "sites_on_host", lambda exclude, **options: search(exclude, image, **options))
    monkeypatch.setattr(sys, "executable", str(machine.python))
    shutil.rmtree(machine.served)
    assert pythons() == [str(image / "root/env/bin" / machine.site.parent.name)]
    shutil.copytree(image / "root/env", image / "opt/env", symlinks=True)
    assert pythons() == []
    monkeypatch.setenv("PYTHONPATH", str(machine.other.parent))
    assert pythons() == [str(bare)]


def test_the_same_bundles_give_the_same_bytes(tmp_path):
    files = {"bundle.yml": "steps: [{copy: ops, to: vllm/ops}]", "ops/a.py": "a", "ops/b.py": "b"}
    for name, order in (("one", 1), ("two", -1)):
        bundle = write(tmp_path / name / "b", dict(list(files.items())[::order]))
        os.utime(bundle / "ops/a.py", (10 + order, 10 + order))
        pack(bundle, output=tmp_path / name / "out")
    assert (tmp_path / "one/out").read_bytes() == (tmp_path / "two/out").read_bytes()


@pytest.mark.parametrize(
    ("manifest", "output", "status", "cause"),
    [
        ("steps: [{head_sizes: model}]", "out", 2, "Give --model"),
        (
            "{requires: {vendor: kunlun}, steps: [{head_sizes: [8]}]}",
            "out",
            2,
            "a requires nvidia and b requires kunlun",
        ),
        ("steps: [{head_sizes: [8]}]", "b/out", 2, "is in the bundle"),
        ("steps: [{head_sizes: [8]}]", "absent/out", 1, "cannot write"),
    ],
)
def test_bad_input_keeps_the_earlier_file(tmp_path, manifest, output, status, cause):
    first = "{requires: {vendor: nvidia}, steps: [{head_sizes: [8]}]}"
    before = snapshot(write(tmp_path, {"a/bundle.yml": first, "b/bundle.yml": manifest, "out": "earlier"}))
    assert cause in pack(tmp_path / "a", tmp_path / "b", output=tmp_path / output, status=status)
    assert snapshot(tmp_path) == before
