"""Bad input ends with status 2 and a message that names the file, the cause and the fix."""

import pytest

from inferfleet.controller.base.schema import Context
from inferfleet.controller.bundle import compiler
from inferfleet.controller.settings.patch import Settings
from inferfleet.host.base.errors import InputError


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("", "must be a mapping"),
        ("steps: [", "not valid YAML"),
        ("description: 补丁\nsteps: []".encode("gbk"), "UTF-8"),
        ("[" * 5000, "not valid YAML"),
        ("#" * (5 << 20), "over 4 MiB"),
        ("stpes: []", "did you mean `steps`"),
        ("steps: [copy]", "steps.0"),
        ("steps: [{cpy: a.py, to: vllm/}]", "step 1 needs exactly one of"),
        ("steps: [{copy: a.py, library: a.py, to: vllm/}]", "exactly one of"),
        ("steps:\n- copy: a.py\n  to: vllm/a.py\n  copy: a.py\n  to: vllm/b.py", "`copy` is given twice"),
        ("steps: [{copy: a.py}]", "to: Field required"),
        ("steps: [{copy: b.py, to: vllm/}]", "b.py does not exist"),
        ("steps: [{copy: ../a.py, to: vllm/}]", "outside its folder"),
        ("steps: [{copy: a.py, to: vllm/../../a.py}]", "outside the site directory"),
        ("steps: [{copy: a.py, to: /opt/undeclared/a.py}]", "outside the site directory"),
        ("steps: [{copy: a.py, to: .}]", "outside the site directory"),
        (r"steps: [{copy: a.py, to: 'vllm\a.py'}]", "use `/`"),
        ("steps: [{copy: a.py, to: vllm/a.so}]", "not an ELF shared library"),
        ("steps: [{replace: vllm/config.py, old: 1, new: '2'}]", "old: must be text"),
        ("steps: [{replace: vllm/config.py, old: '', new: x}]", "old:"),
        ("steps: [{diff: a.py}]", "not a diff"),
        ("steps: [{script: bundle.yml}]", "must be a .py or a .sh"),
        ("steps: [{head_sizes: [0]}]", "head_sizes"),
        ("steps: [{head_sizes: model}]", "Give --model"),
        ("steps: [{redirect: vllm/config.py, to: a}]", "dotted name"),
        ("steps: []\nrequires: {packages: {vllm: 0.6.3}}", 'like "==0.6.3"'),
        ("steps: []\nfolders: [/]", "two levels deep"),
        ("steps: []\nchecks: [{resolves: vllm.config}]", "check 1: to"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_a_bad_manifest(machine, manifest, message):
    assert message in machine.refuses(machine.bundle(files={"bundle.yml": manifest, "a.py": "A = 1\n"}), status=2)


def test_bad_usage(machine):
    assert "holds a bundle.yml" in machine.patch("apply", machine.top / "work", status=2)
    machine.patch("apply", machine.top / "absent", status=2)
    machine.patch("verify", status=2)
    machine.python = machine.top / "absent"
    assert "--python" in machine.patch("apply", machine.bundle(), status=2)


def test_a_source_that_was_never_built_says_how(machine):
    bundle = machine.bundle({"library": "a.so", "to": "vllm/"}, files={"Makefile": ""})
    assert f"make -C {bundle}" in machine.refuses(bundle, status=2)


def test_a_circular_link_and_too_many_files(machine, monkeypatch):
    bundle = machine.bundle({"copy": "tree", "to": "vllm/"}, files={"tree/a.py": "", "tree/b.py": ""})
    (bundle / "tree/loop").symlink_to(".")
    assert "circular link" in machine.refuses(bundle, status=2)
    (bundle / "tree/loop").unlink()
    monkeypatch.setattr(compiler, "MAX_FILES", 1)
    assert "over 1 files" in machine.refuses(bundle, status=2)


def test_the_desired_state_follows_a_bundles_content(machine):
    bundle = machine.bundle({"script": "a.py"}, files={"a.py": "import sibling", "sibling.py": ""})
    settings, context = Settings(bundles=[bundle.name]), Context((machine.top,))
    before = settings.compile(context)
    assert settings.compile(context) == before
    (bundle / "sibling.py").write_text("A = 1")
    assert settings.compile(context) != before
    with pytest.raises(InputError, match="patch_bundles: absent is not on the controller"):
        Settings(bundles=["absent"]).compile(context)
