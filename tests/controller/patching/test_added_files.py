"""A file that a bundle adds must be the one that Python imports."""

import os
import shutil
import subprocess

import pytest
from host.inspection.kit import SYSTEM_PYTHON
from host.patching.kit import install, write

HOOK = "import os; os.environ['HOOKED'] = 'yes'\n"


def adding(machine, target, **rest):
    return machine.bundle({"copy": "source", "to": str(target)}, files={"source": HOOK}, **rest)


def subjects(machine, command, bundle):
    return [(found["kind"], found["subject"]) for found in machine.json(command, bundle, status=1)["findings"]]


@pytest.mark.parametrize(
    ("target", "earlier"),
    [
        ("sitecustomize.py", "sitecustomize.py"),
        ("hook.py", "hook.py"),
        ("hook.py", "hook/__init__.py"),
        ("hook/__init__.py", "hook.py"),
        ("hook/more.py", "hook.py"),
    ],
)
def test_an_earlier_path_entry_is_named_and_nothing_changes(machine, monkeypatch, target, earlier):
    monkeypatch.setenv("PYTHONPATH", str(write(machine.top / "earlier", {earlier: ""})))
    shadow = machine.top / "earlier" / earlier.partition("/")[0]
    assert str(shadow) in machine.refuses(adding(machine, target))


@pytest.mark.parametrize(
    ("target", "named"),
    [
        ("statistics.py", "/statistics.py: shadows"),
        ("json.py", "/json: shadows"),
        ("time.py", "the interpreter's own time: shadows"),
        ("time/__init__.py", "the interpreter's own time: shadows"),
        ("secrets/__init__.py", "/secrets.py of the standard library"),
        ("wsgiref/__init__.py", "/wsgiref of the standard library"),
    ],
)
def test_the_standard_library_is_named_and_never_patched(machine, target, named):
    assert named in machine.patch("apply", "--check", adding(machine, target), status=1)


def test_a_start_up_hook_is_loaded_or_the_run_fails(machine):
    # Debian's and Ubuntu's interpreters bring a sitecustomize.py, and others don't.
    subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", "--clear", machine.top / "venv"], check=True)
    machine.site = install(next(machine.top.glob("venv/lib/python*/site-packages"))).parent
    own = machine.evaluate("import sys; print(getattr(sys.modules.get('sitecustomize'), '__file__', ''))")
    if own:
        assert f"{os.path.realpath(own)}: shadows" in machine.refuses(adding(machine, "sitecustomize.py"))
    machine.patch("apply", adding(machine, "hook.pth" if own else "sitecustomize.py"))
    assert machine.evaluate("import os; print(os.environ['HOOKED'])") == "yes"


@pytest.mark.parametrize("options", [[], ["--system-site-packages"]])
def test_a_users_hook_is_loaded_or_the_run_fails(machine, options):
    subprocess.run(
        [SYSTEM_PYTHON, "-m", "venv", "--without-pip", "--clear", *options, machine.top / "venv"], check=True
    )
    machine.site = install(next(machine.top.glob("venv/lib/python*/site-packages"))).parent
    bundle = adding(machine, "usercustomize.py")
    if options:
        machine.patch("apply", bundle)
        assert machine.evaluate("import os; print(os.environ['HOOKED'])") == "yes"
    else:
        assert "usercustomize.py: is never imported" in machine.refuses(bundle)


def test_what_python_would_not_prefer_is_no_shadow(machine, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{write(machine.top / 'earlier', {'hook/data.txt': ''})}:{machine.site}")
    write(machine.top / "later", {"hook.py": "", "sitecustomize.py": ""})
    write(machine.top / "work", {"sitecustomize.py": ""})
    write(machine.site, {"later.pth": str(machine.top / "later")})
    bundle = machine.bundle(*({"copy": "h", "to": name} for name in ("hook.py", "sitecustomize.py")), files={"h": HOOK})
    machine.patch("apply", bundle)
    machine.patch("verify", bundle)
    assert machine.evaluate("import os, hook; print(os.environ['HOOKED'], hook.__file__)").endswith("packages/hook.py")


def test_a_file_of_an_earlier_bundle_that_goes_is_no_shadow(machine):
    machine.patch("apply", adding(machine, "hook/__init__.py"))
    machine.patch("apply", adding(machine, "hook.py"))
    assert machine.evaluate("import hook; print(hook.__file__)") == str(machine.site / "hook.py")


@pytest.mark.parametrize("shadow", ["earlier/hook.py", "work/hook.py", "SITE/hook/__init__.py", "SITE/hook.abi3.so"])
def test_verify_finds_a_shadow_that_appears_later(machine, monkeypatch, shadow):
    monkeypatch.setenv("PYTHONPATH", str(machine.top / "earlier"))
    machine.patch("apply", bundle := adding(machine, "hook.py"))
    path = machine.top / shadow.replace("SITE", str(machine.site))
    write(path.parent, {path.name: ""})
    assert subjects(machine, "verify", bundle) == [("shadow", str(path).removesuffix("/__init__.py"))]


def test_a_module_in_a_declared_folder_counts_where_that_is_on_the_path(machine, monkeypatch):
    folder, earlier = machine.top / "opt/hooks", write(machine.top / "earlier", {"hook.py": ""})
    bundle = adding(machine, folder / "py/hook.py", folders=[str(folder)])
    monkeypatch.setenv("PYTHONPATH", f"{earlier}:{folder}/py")
    assert f"{earlier}/hook.py: shadows {folder}/py/hook.py" in machine.refuses(bundle)
    for path in (f"{folder}/py:{earlier}", str(earlier)):
        monkeypatch.setenv("PYTHONPATH", path)
        machine.patch("apply", bundle)


def test_a_pth_file_that_python_would_not_read_is_refused(machine, monkeypatch):
    shutil.rmtree(machine.served)
    monkeypatch.setenv("PYTHONPATH", str(machine.other.parent))
    bundle = adding(machine, "hook.pth")
    assert f"{machine.other.parent}/hook.pth: is never read" in machine.refuses(bundle)
    write(machine.site, {"vendor.pth": "import os, site; site.addsitedir(os.environ['PYTHONPATH'])"})
    machine.patch("apply", bundle)
    assert machine.evaluate("import os; print(os.environ['HOOKED'])") == "yes"
