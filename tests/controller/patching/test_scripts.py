"""Scripts, diffs, head sizes, redirects and checks, through the whole path."""

import json

import pytest
from host.patching.kit import SOURCES, install, write

APPEND = """
    import os, uuid, {package}
    with open(os.path.dirname({package}.__file__) + "/config.py", "a") as config:
        config.write("EDITED = True\\n")
"""
STEP = {"script": "edit.py"}
DIFF = """\
diff --git a/vllm/config.py b/vllm/config.py
--- a/vllm/config.py
+++ b/vllm/config.py
@@ -1 +1 @@
-LIMIT = 1
+LIMIT = 2
diff --git a/tests/test_config.py b/tests/test_config.py
--- a/tests/test_config.py
+++ b/tests/test_config.py
@@ -1 +1 @@
-assert LIMIT == 1
+assert LIMIT == 2
"""


def test_a_script_edits_every_install_once_and_reverts(machine):
    pristine = machine.snapshot()
    script = APPEND.format(package="vllm") + "    os.remove(os.path.dirname(vllm.__file__) + '/ops/attention.py')\n"
    bundle = machine.bundle(STEP, files={"edit.py": script})
    assert "+EDITED = True" in machine.patch("apply", "--check", bundle)
    assert machine.snapshot() == pristine
    machine.patch("apply", bundle)
    # Another input, so the script runs again while its effect is on disk.
    write(bundle, {"notes.txt": ""})
    assert not machine.json("apply", bundle)["changed"]
    assert machine.both("config.py") == "LIMIT = 1\nEDITED = True\n"
    assert not (machine.other / "ops/attention.py").exists()
    machine.patch("revert")
    assert machine.snapshot() == pristine


def test_the_effect_is_cached_by_its_inputs(machine):
    script = APPEND.format(package="vllm") + "        config.write(f'# {uuid.uuid4()}\\n')\n"
    bundle = machine.bundle(STEP, files={"edit.py": script})
    machine.patch("apply", bundle)
    assert not machine.json("apply", bundle)["changed"]
    machine.patch("verify", bundle)
    install(machine.site, "0.7.0", {**SOURCES, "config.py": "LIMIT = 7\n"})
    assert [one["path"] for one in machine.json("apply", bundle)["changes"]] == [str(machine.served / "config.py")]
    assert (machine.served / "config.py").read_text().startswith("LIMIT = 7\nEDITED")


def test_a_package_that_two_installs_share_is_edited_once(machine):
    shared = install(machine.site, "4.55.3", package="transformers")
    script = APPEND.format(package="transformers") + APPEND.format(package="vllm")
    machine.patch("apply", machine.bundle({**STEP, "packages": ["vllm", "transformers"]}, files={"edit.py": script}))
    assert (shared / "config.py").read_text() == machine.both("config.py") == "LIMIT = 1\nEDITED = True\n"


def test_a_script_can_add_a_package_and_fill_a_declared_folder(machine):
    pristine, folder = machine.snapshot(), machine.top / "opt/fixed/path"
    script = f"""
        import pathlib, vllm
        for path in pathlib.Path(vllm.__file__).parent.with_name("added") / "__init__.py", pathlib.Path("{folder}/t"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("N = 1")
        """
    bundle = machine.bundle({**STEP, "packages": ["vllm", "added"]}, files={"edit.py": script}, folders=[str(folder)])
    machine.patch("apply", bundle)
    assert machine.both("../added/__init__.py") == (folder / "t").read_text() == "N = 1"
    write(bundle, {"notes.txt": ""})
    assert not machine.json("apply", bundle)["changed"]
    machine.patch("revert")
    assert machine.snapshot() == pristine


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("raise SystemExit('no anchor here')", "no anchor here"),
        ("print('waiting'); import time; time.sleep(600)", "timed out\nwaiting"),
        ("open(os.path.dirname(vllm.__file__) + '/../stray.py', 'w')", "stray.py"),
        ("open(vllm.__file__, 'w').write('def broken(:')", "does not compile"),
    ],
)
def test_a_script_that_goes_wrong_changes_nothing(machine, ending, message):
    step = {**STEP, "timeout": 3} if "sleep" in ending else STEP
    bundle = machine.bundle(step, files={"edit.py": f"{APPEND.format(package='vllm')}    {ending}\n"})
    assert message in machine.refuses(bundle)


def test_a_script_that_changes_nothing_is_reported(machine):
    output = machine.patch("apply", machine.bundle(STEP, files={"edit.py": "print('[skip] already patched')"}))
    assert f"changed nothing in {machine.other}. It printed: [skip] already patched" in output


def test_sources_from_an_installed_package(machine):
    files = {"__init__.py": "", "fix/edit.py": "import sibling", "fix/sibling.py": APPEND.format(package="vllm")}
    install(machine.site, "1.0", {**files, "ops/attention.py": "SIZES = [1]\n"}, "plugin")
    steps = [{"copy": "ops", "to": "vllm/ops"}, {"script": "fix/edit.py"}]
    machine.patch("apply", machine.bundle(*({**step, "from_package": "plugin"} for step in steps)))
    assert machine.both("ops/attention.py") == "SIZES = [1]\n"
    assert machine.both("config.py") == "LIMIT = 1\nEDITED = True\n"


def test_a_diff_applies_is_recognised_or_is_refused(machine):
    bundle = machine.bundle({"diff": "fix.patch"}, files={"fix.patch": DIFF})
    write(machine.other, {"config.py": "LIMIT = 3\n"})
    assert "does not apply exactly" in machine.refuses(bundle)
    write(machine.other, {"config.py": "LIMIT = 2\n"})
    output = machine.patch("apply", bundle)
    assert f"already present in {machine.other}" in output
    assert "tests/test_config.py" in output
    assert machine.both("config.py") == "LIMIT = 2\n"


def test_head_sizes_follow_the_model(machine):
    source = "def get_supported_head_sizes():\n    return [64, 128]\n"
    steps = [{"copy": "attention.py", "to": "vllm/ops/"}, {"head_sizes": "model"}]
    bundle = machine.bundle(*steps, files={"attention.py": source})
    for size in (100, 72):
        model = write(machine.top / "model", {"config.json": json.dumps({"head_dim": size})})
        machine.patch("verify", bundle, "--model", model, status=1)
        assert "no new kernel" in machine.patch("apply", bundle, "--model", model)
        assert f"[64, {size}, 128]" in machine.both("ops/attention.py")
    assert "no list of head sizes" in machine.patch("apply", machine.bundle({"head_sizes": [72]}))


def test_a_redirect_and_its_way_out(machine, monkeypatch):
    pristine = machine.snapshot()
    steps = [{"copy": "fast", "to": "fast"}, {"redirect": "vllm.config", "to": "fast.config"}]
    broken = machine.bundle(*steps, files={"fast/__init__.py": "", "fast/config.py": "import absent_kernels"})
    assert "absent_kernels" in machine.refuses(broken)

    machine.patch("apply", machine.bundle(*steps, files={"fast/__init__.py": "", "fast/config.py": "LIMIT = 9"}))
    assert machine.evaluate("from vllm import config; print(config.LIMIT)") == "9"
    monkeypatch.setenv("INFERFLEET_REDIRECTS", "off")
    assert machine.evaluate("from vllm import config; print(config.LIMIT)") == "1"
    machine.patch("revert")
    assert machine.snapshot() == pristine


def test_a_declared_check_is_made_before_the_switch_and_by_verify(machine):
    files = {"extra.py": "import dependency"}
    bundle = machine.bundle({"copy": "extra.py", "to": "vllm/"}, files=files, checks=[{"imports": "vllm.extra"}])
    assert "No module named 'dependency'" in machine.refuses(bundle)
    write(machine.site, {"dependency.py": ""})
    machine.patch("apply", bundle)
    (machine.site / "dependency.py").unlink()
    assert [found["kind"] for found in machine.json("verify", bundle, status=1)["findings"]] == ["check"]


def test_a_script_that_half_fails_is_quoted_and_its_whole_output_is_kept(machine):
    script = f"echo first; seq 5000; echo >> '{machine.served}/config.py'; cp /no/file . || echo '[WARN] no kernel'"
    output = machine.patch("apply", machine.bundle({"script": "half.sh"}, files={"half.sh": script}))
    assert ("[WARN] no kernel" in output, "cannot stat" in output, "4999" in output) == (True, True, False)
    log = max(machine.top.glob("state/logs/*"))
    assert (str(log) in output, log.read_text().startswith("first\n1\n"), log.stat().st_mode & 0o77) == (True, True, 0)


def test_a_failed_scripts_whole_output_is_kept(machine):
    output = machine.refuses(machine.bundle({"script": "s.sh"}, files={"s.sh": "echo first; seq 5000; exit 1"}))
    (log,) = machine.top.glob("state/logs/*")
    assert (str(log) in output, log.read_text().startswith("first\n")) == (True, True)


def test_a_script_that_installs_a_package_is_sent_to_engine_packages(machine):
    script = f"cd '{machine.site}'; mkdir other-1.0.dist-info; touch other-1.0.dist-info/RECORD"
    assert "engine_packages" in machine.refuses(machine.bundle({"script": "s.sh"}, files={"s.sh": script}))
