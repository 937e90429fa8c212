"""Patch sets that were written for another machine's paths."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from controller.patching.test_pack import packing
from host.patching.kit import SOURCES, install, snapshot, write

from inferfleet.controller.bundle.blobs import Blobs
from inferfleet.controller.bundle.compiler import compile_bundle
from inferfleet.host.base.errors import InputError

SITE, CHECKOUT = "/usr/local/lib/python3.1/dist-packages", "/inferfleet-absent/vllm"
RAISE = "sed -i 's/LIMIT = 1/LIMIT = 2/'"


def diff(old="a/vllm/config.py", new=None):
    return f"--- {old}\n+++ {new or 'b' + old[1:]}\n@@ -1 +1 @@\n-LIMIT = 1\n+LIMIT = 2\n"


def scripted(machine, text, name="run.sh", packages=("vllm",), **rest):
    files = {name: text, "fix.patch": diff(), "root.patch": diff(f"a{SITE}/vllm/config.py")}
    return machine.bundle({"script": name, "packages": list(packages)}, files=files, **rest)


def git(top, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *words], cwd=top, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def checkout(machine):
    """The only install is editable, and its checkout is one commit past the tag `old`."""
    shutil.rmtree(machine.served)
    shutil.rmtree(machine.other)
    top = write(machine.top / "src", {"setup.py": "", "tests/test_a.py": "old\n"})
    write(top / "vllm", SOURCES)
    write(machine.site, {"editable.pth": os.path.relpath(top, machine.site)})
    for words in (["init"], ["add", "."], ["commit", "-m", "old"], ["tag", "old"]):
        git(top, *words)
    write(top, {"setup.py": "NEW = 1\n", "tests/test_a.py": "new\n", "vllm/ops/attention.py": "SIZES = []\n"})
    git(top, "commit", "-am", "new")
    return top


FORMS = {
    "patch from the root": (SITE, "run.sh", "patch -p1 -d / < root.patch"),
    "patch in the site directory": (SITE, "run.sh", f"patch -p1 -d {SITE} < fix.patch"),
    "sed": (SITE, "run.sh", f"{RAISE} {SITE}/vllm/config.py"),
    "any Python": (
        "/inferfleet-absent/lib/python3.12/site-packages",
        "run.sh",
        f"{RAISE} /inferfleet-absent/lib/python3.*/site-packages/vllm/config.py",
    ),
    "git apply": (CHECKOUT, "run.sh", f"set -e; cd {CHECKOUT}; git apply $OLDPWD/fix.patch"),
    "python": (SITE, "run.py", f"open('{SITE}/vllm/config.py', 'w').write('LIMIT = 2\\n')"),
    "a silent skip": (CHECKOUT, "run.sh", f"W={CHECKOUT[:-5]}\nF=$W/vllm/vllm/config.py\n! [ -f $F ] || {RAISE} $F"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_error_gives_the_line_with_which_the_script_reaches_every_install(machine, form):
    folder, name, text = FORMS[form]
    bundle = scripted(machine, text, name)
    line = next(line for line in machine.refuses(bundle).splitlines() if line.startswith("  written_for"))
    assert line == f"  written_for: {folder}"
    with (bundle / "bundle.yml").open("a") as manifest:
        manifest.write(line.strip())
    machine.patch("apply", bundle)
    assert (machine.both("config.py"), Path(folder).parent.exists()) == ("LIMIT = 2\n", False)


def test_a_pattern_that_finds_the_folder_gets_no_advice(machine):
    text = f"{RAISE} /usr/local/lib/python3*/dist-packages/vllm/config.py"
    assert "written_for" not in machine.patch("apply", scripted(machine, text, written_for=SITE))


def test_a_script_may_empty_the_packages_folder_and_fill_it_again(machine):
    text = f"cp -a {SITE}/vllm $TMPDIR/v; rm -rf {SITE}/vllm; cp -a $TMPDIR/v/. {SITE}/vllm/"
    assert "cannot remove or move" not in machine.patch("apply", scripted(machine, text, written_for=SITE))


def test_a_script_that_removes_the_packages_folder_is_told_what_to_do(machine):
    assert "Remove what is in it" in machine.refuses(scripted(machine, f"rm -r {SITE}/vllm", written_for=SITE))


@pytest.fixture(params=["sandbox", "in place"])
def apply(machine, request):
    if request.param == "sandbox":
        return lambda bundle, status=0: machine.patch("apply", bundle, status=status)
    return lambda bundle, status=0: packing(machine, bundle)("apply", status=status, PATH=os.environ["PATH"])


@pytest.mark.parametrize("name", ["absent/vllm", "used"])
def test_the_folder_holds_the_packages_as_real_folders_and_is_left_as_it_was(machine, apply, name):
    folder = machine.top / "image" / name
    before = snapshot(write(machine.top / "image", {"used/notes.txt": "mine", "used/vllm/old.txt": ""}))
    install(machine.site, "4.0", package="transformers")
    text = f"""set -e; cd '{folder}'
        git apply "$OLDPWD/fix.patch"
        python3 -c 'from vllm.config import LIMIT; assert LIMIT == 2'
        find "$PWD" -name attention.py -path '*/vllm/ops/*' -delete
        ln -s "$PWD/vllm/config.py" vllm/link.py
        test -f transformers/config.py
        mkdir added; echo 'N = 1' > added/__init__.py
    """
    bundle = scripted(machine, text, packages=["vllm", "added"], written_for=str(folder))
    apply(bundle)
    assert machine.both("config.py") == machine.both("link.py") == "LIMIT = 2\n"
    assert (machine.both("../added/__init__.py"), (machine.other / "ops/attention.py").exists()) == ("N = 1\n", False)
    assert snapshot(machine.top / "image") == before


def test_the_folder_may_be_one_of_the_hosts_own(machine, apply):
    folder = machine.top / "opt/vendor/lib"
    apply(scripted(machine, f"echo 'N = 1' >> '{folder}/vllm/config.py'", written_for=str(folder)))
    assert machine.both("config.py") == "LIMIT = 1\nN = 1\n"


def test_a_write_there_outside_the_packages_is_refused(machine, apply):
    install(machine.site, "4.0", package="transformers")
    folder, before = machine.top / "image/site-packages", machine.snapshot()
    text = f"cd '{folder}'; {RAISE} vllm/config.py; echo | tee -a hook.pth transformers/config.py"
    output = apply(scripted(machine, text, written_for=str(folder)), status=1)
    assert f"{folder}/hook.pth\n  {machine.site}/transformers/config.py\nDeclare" in output
    assert (machine.snapshot(), folder.parent.exists()) == (before, False)


def test_a_run_that_is_killed_in_place_leaves_nothing_after_the_next(machine):
    folder, before = machine.top / "image/vllm", machine.snapshot()
    run = packing(machine, scripted(machine, "kill -9 $PPID", written_for=str(folder)))
    run("apply", status=-9, TMPDIR=str(machine.top))
    assert "were put back" in run("revert")
    assert (machine.snapshot(), folder.parent.exists()) == (before, False)


def test_in_place_a_mounted_folder_is_refused(machine):
    mount = next(path for path in ("/run", "/dev/shm") if os.path.ismount(path))
    (machine.top / "volume").symlink_to(mount)
    run = packing(machine, scripted(machine, "true", written_for=str(machine.top / "volume/inferfleet-absent")))
    assert f"{mount} is a mount" in run("apply", status=1)


def test_in_place_a_checkout_that_holds_the_state_is_not_moved(machine, checkout):
    (machine.top / "state").symlink_to(write(checkout / "state", {"notes.txt": ""}))
    run = packing(machine, scripted(machine, "true", written_for=str(machine.top / "image/vllm")))
    assert "Give another with --state" in run("apply", status=1)


@pytest.mark.parametrize("is_foreign", [False, True])
def test_git_works_in_an_editable_checkout_and_only_the_package_changes(machine, checkout, apply, is_foreign):
    folder = machine.top / "image/vllm"
    place = f"'{folder}'" if is_foreign else "\"$(python3 -c 'import vllm; print(vllm.__path__[0][:-5])')\""
    text = f'set -e; cd {place}; git apply --index "$OLDPWD/fix.patch"; git checkout -q old'
    before = snapshot(checkout / ".git", checkout / "tests")
    output = apply(scripted(machine, text, **({"written_for": str(folder)} if is_foreign else {})))
    assert f"left out, as part of no package (2 in all): {checkout}/setup.py, {checkout}/tests/test_a.py" in output
    assert (snapshot(checkout / ".git", checkout / "tests"), folder.parent.exists()) == (before, False)
    assert git(checkout, "diff", "old", "--name-only", "vllm") == "vllm/config.py\n"
    machine.patch("revert")
    assert git(checkout, "status", "--short", "--untracked-files=no") == ""


@pytest.mark.parametrize("stray", ["helper.py", "plugin/__init__.py"])
def test_new_code_elsewhere_in_a_checkout_is_refused(machine, checkout, stray):
    bundle = scripted(machine, f"cd '{checkout}'; git status; mkdir -p plugin; touch {stray}")
    assert f"{checkout}/{stray}" in machine.refuses(bundle)


def test_git_apply_is_not_misled_by_a_repository_around_the_install(machine):
    git(machine.top, "init")
    header = "diff --git a/vllm/config.py b/vllm/config.py\n"
    text = 'cd "$(python3 -c \'import vllm; print(vllm.__path__[0])\')/.."; git apply "$OLDPWD/f"'
    machine.patch("apply", machine.bundle({"script": "s.sh"}, files={"s.sh": text, "f": header + diff()}))
    assert machine.both("config.py") == "LIMIT = 2\n"
    bundle = scripted(machine, f"cd {CHECKOUT}; git checkout old", written_for=CHECKOUT)
    assert "This install is no git checkout" in machine.refuses(bundle)


def test_each_package_has_its_own_checkout(machine):
    plugin = install(machine.site, "1.0", package="vllm_plugin")
    other = install(machine.site, "4.0", package="transformers")
    folders = [CHECKOUT, f"{CHECKOUT}-plugin", "/inferfleet-absent/transformers"]
    names = ["vllm", "vllm_plugin", "src/transformers"]
    text = "\n".join(f"{RAISE} {folder}/{name}/config.py" for folder, name in zip(folders, names, strict=True))
    packages = ["vllm", "vllm_plugin", "transformers"]
    machine.patch("apply", scripted(machine, text, packages=packages, written_for=folders))
    assert {(root / "config.py").read_text() for root in (machine.served, plugin, other)} == {"LIMIT = 2\n"}


def test_a_script_that_does_part_of_its_work_there_gets_a_warning(machine):
    here = f"echo >> '{machine.served}/__init__.py'"
    output = machine.patch("apply", scripted(machine, f"{here}; {RAISE} {SITE}/vllm/config.py; true"))
    assert f"  written_for: {SITE}" in output
    assert "written_for" not in machine.patch(
        "apply", scripted(machine, f"# As in {SITE}\ntest -d /var/log/vllm; true")
    )


def test_a_folder_inside_the_package_is_refused(machine):
    bundle = scripted(machine, "true", written_for=str(machine.other))
    assert "leads into the package" in machine.refuses(bundle)


@pytest.mark.parametrize(("folder", "status"), [(SITE, 2), (CHECKOUT, 2), ("/workspace/vllm", 1)])
def test_a_diff_from_the_root(machine, folder, status):
    step, files = {"diff": "f"}, {"f": diff(f"a{folder}/vllm/config.py")}
    assert f"\n  written_for: {folder}\n" in machine.refuses(machine.bundle(step, files=files), status=status)
    machine.patch("apply", machine.bundle(step, files=files, written_for=folder))
    assert machine.both("config.py") == "LIMIT = 2\n"


def compiled(tmp_path, text="", **manifest):
    files = {"bundle.yml": json.dumps({"steps": [{"diff": "f"}], **manifest}), "f": text or diff()}
    return compile_bundle(write(tmp_path / "b", files), Blobs())


@pytest.mark.parametrize(
    ("folder", "old", "new"),
    [
        (f"{SITE}/", f"{SITE}/vllm/config.py.orig", f"{SITE}/vllm/config.py"),
        (SITE, "/tmp/backup.py", f"{SITE}/vllm/config.py"),
        (SITE, f".{SITE}/vllm/config.py", f"{SITE[1:]}/vllm/config.py"),
        (SITE, "a/python3.1/dist-packages/vllm/config.py", None),
        (CHECKOUT, "a/vllm/config.py", None),
        ("/vllm", "a/vllm/config.py", None),
        ("/vllm", "a/vllm/vllm/config.py", None),
    ],
)
def test_every_spelling_gives_the_same_diff(tmp_path, folder, old, new):
    assert compiled(tmp_path, diff(old, new), written_for=folder)["steps"] == compiled(tmp_path)["steps"]


def test_a_git_diff_keeps_its_renames_modes_and_odd_names(machine):
    top = machine.top / "image"
    package = write(top / SITE[1:] / "vllm", SOURCES)
    git(top, "init")
    git(top, "add", ".")
    git(top, "commit", "-m", "stock")
    write(package, {"新 file.py": "N = 1\n", "data.bin": b"\0\1"})
    (package / "ops/attention.py").rename(package / "ops/moved.py")
    (package / "config.py").chmod(0o755)
    git(top, "add", ".")
    machine.patch(
        "apply",
        machine.bundle({"diff": "f"}, files={"f": git(top, "diff", "--cached", "--binary").encode()}, written_for=SITE),
    )
    assert snapshot(machine.served) == snapshot(package)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        *((value, "must be the absolute path") for value in ("lib/site-packages", "/", "/a/../b", "/proc/1", None, 3)),
        ("/usr/lib/python3*/site-packages", "must be spelled out"),
        (f"{SITE}/vllm", f"Write {SITE}"),
        (["/src", "/src/vllm"], "overlap"),
    ],
)
def test_a_bad_value_is_refused(tmp_path, value, cause):
    with pytest.raises(InputError, match=f"written_for: .*{cause}"):
        compiled(tmp_path, written_for=value)


def test_without_the_key_a_compiled_bundle_has_no_trace_of_it(tmp_path):
    assert list(compiled(tmp_path)) == ["name", "requires", "folders", "steps", "files", "checks"]
