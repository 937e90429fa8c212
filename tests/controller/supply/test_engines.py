"""Real venvs, built by real pip."""

import getpass
import os
import runpy
import shutil
import subprocess
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from controller.supply.parts import PYTHON, git, sha256, wheel

from inferfleet.controller.supply.delivery import Transfer
from inferfleet.host.base import layout
from inferfleet.host.base.errors import FleetError
from inferfleet.host.engine import api, folders
from inferfleet.host.engine.api import foresee
from inferfleet.host.engine.runtime import Request

BACKEND = """
import os, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    import vllm  # from an earlier entry
    return os.path.basename(shutil.copy(f"plugin-{os.environ['WANTED']}-py3-none-any.whl", wheel_directory))
"""


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(tmp_path / "index")}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return tmp_path / "index"


@pytest.fixture
def vendor(host, tmp_path):
    """An install that only the driver's PYTHONPATH shows."""
    site = host.folder / "corex"
    for name, version, requires in [("vllm", "0.6.3+corex", ["numpy"]), ("torch", "2.1+corex", []), ("numpy", "1", [])]:
        zipfile.ZipFile(wheel(tmp_path, name, version, requires)).extractall(site)
    zipfile.ZipFile(wheel(tmp_path, "transformers", "4.40")).extractall(site)
    return site


@pytest.fixture
def bare_python(host):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", host.folder / "bare"], check=True)
    return str(host.folder / "bare/bin/python")


def versions(release, *names, under=""):
    code = f"print(*(__import__(name).__version__ for name in {names}))"
    env = {"PYTHONPATH": ":".join([*release["pythonpath"], str(under)])}
    return subprocess.run([release["python"], "-c", code], env=env, text=True, capture_output=True).stdout.split()


def test_every_kind_of_entry_in_order(host, context, index, tmp_path):
    wheel(index, "torch", "2.5", ["sympy"]), wheel(index, "sympy", "1"), wheel(index, "torch", "2.9")
    wheel(index, "vllm", "0.11", ["absent", "regex"]), wheel(index, "regex", "1")
    wheel(tmp_path / "厂商 wheels", "ops", "1", ["torch"])
    repository = tmp_path / "repository"
    wheel(repository, "plugin", "7")
    (repository / "backend.py").write_text(BACKEND)
    (repository / "pyproject.toml").write_text(
        '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]'
    )
    git(repository, "init"), git(repository, "add", "."), git(repository, "commit", "-m", "pinned")
    commit = git(repository, "rev-parse", "HEAD")
    git(repository, "rm", "backend.py"), git(repository, "commit", "-m", "later")
    script = f'umask 077; pip install "{wheel(tmp_path, "torch", "2.5+xpu")}"; mkdir "$CONDA_PREFIX/$1"'.encode()
    (tmp_path / "torch.run").write_bytes(script)
    packages = [
        "torch==2.5",
        {"requirements": ["vllm==0.11"], "without": ["absent"]},
        {"git": "repository", "commit": commit, "env": {"WANTED": 7}},
        {"installer": "torch.run", "sha256": sha256(script), "args": ["x; cudart"]},
        {"wheel": "厂商 wheels"},
    ]
    built = host.engine(context, packages=packages, env={"LD_LIBRARY_PATH": "{venv}/lib:/usr/lib"})
    assert versions(built, "torch", "regex", "vllm", "plugin", "ops") == ["2.5+xpu", "1", "0.11", "7", "1"]
    assert Path(built["root"], "x; cudart").stat().st_mode & 0o777 == 0o755
    assert built["env"] == {"LD_LIBRARY_PATH": f"{built['root']}/lib:/usr/lib"}
    assert api.findings(built["record"]) == []


def test_a_venv_is_kept_until_it_is_damaged_and_then_built_beside_itself(host, context, tmp_path, monkeypatch):
    packages = [{"wheel": wheel(tmp_path, "vllm", "1").name, "deps": False}]
    planned = host.engine(context, packages=packages, check_mode=True)
    assert (planned["present"], list(host.folder.iterdir())) == (False, [])
    # What a killed build leaves.
    Path(planned["root"], "bin").mkdir(parents=True)
    Path(planned["root"], "junk").touch()
    first = host.engine(context, packages=packages)
    assert (first["root"], Path(first["root"], "junk").exists()) == (planned["root"], False)
    source = Path(first["record"]["vllm"])
    source.write_bytes(source.read_bytes())
    # Within the second of the install, the old bytecode would still count as fresh.
    os.utime(source, (1, 1))
    assert host.engine(context, packages=packages) == {**first, "changed": False}

    before = source.stat()
    source.write_text(source.read_text().replace("1", "2"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    with monkeypatch.context() as patched:
        patched.setattr(folders, "managed_paths", lambda: {str(source)})
        assert api.findings(first["record"]) == []
    (source.parent.parent / "hook.pth").touch()
    Path(first["root"], "bin/pip").unlink()
    named = {Path(finding.subject).name: finding.cause.split()[1] for finding in api.findings(first["record"])}
    assert named == {"__init__.py": "changed", "hook.pth": "added", "pip": "missing"}

    second = host.engine(context, packages=packages)
    assert (versions(first, "vllm"), versions(second, "vllm")) == (["2"], ["1"])
    assert api.stamp(second["record"]) != api.stamp(first["record"])
    assert api.prune([first["record"], second["record"]]) == []
    assert api.prune([second["record"]]) == [first["root"]]
    shutil.rmtree(second["root"])
    assert api.findings(second["record"])


def test_what_a_build_needs_is_known_before_the_driver_is_there(host, context, bare_python, tmp_path):
    def foreseen(**variables):
        return foresee(host.request(context, **variables)[1])

    packages = [{"wheel": wheel(tmp_path, "vllm", "1").name, "deps": False}]
    assert "needs" in foreseen(packages=packages)
    assert "needs" in foreseen(packages=packages, python=bare_python)
    assert foreseen(python=bare_python) == foreseen(packages=packages, python="/comes/with/the/driver") == {}
    assert not layout.ENGINES.exists()
    with pytest.raises(FleetError, match="engine_base_python: there is no /absent"):
        foreseen(packages=packages, base_python="/absent")
    host.engine(context, packages=packages, env={"LD_LIBRARY_PATH": "/usr/lib"})
    assert foreseen(packages=packages) == {}


def test_fetching_alone_sends_and_checks_the_files_and_builds_nothing(host, context, tmp_path, monkeypatch):
    plugin = runpy.run_path(str(Path(__file__).parents[3] / "action_plugins/inferfleet_engine.py"))["ActionModule"]
    monkeypatch.setattr(Transfer, "of", lambda *_: host.transfer())
    (tmp_path / "torch.run").write_bytes(b"true")

    def fetch(checksum):
        engine, _ = host.request(context, packages=[{"installer": "torch.run", "sha256": checksum}])
        arguments = {"engine": engine, "serve": {"user": getpass.getuser(), "deployments": {}}, "fetch_only": True}
        action = plugin(SimpleNamespace(args=arguments, check_mode=False), None, None, None, None)
        action.call_module = lambda _, given: foresee(Request(**given["request"]))
        return action.work({})["changed"]

    with pytest.raises(FleetError, match=r"torch\.run has sha256"):
        fetch("ab" * 32)
    assert [fetch(sha256(b"true")), fetch(sha256(b"true"))] == [True, False]
    assert not layout.ENGINES.exists()


def test_a_failed_build_shows_its_output_and_leaves_nothing(host, context, tmp_path):
    (tmp_path / "bad.run").write_bytes(script := b"echo no licence >&2; exit 3")
    with pytest.raises(FleetError, match=r"engine_packages\[0\] exited with status 3\nno licence"):
        host.engine(context, packages=[{"installer": "bad.run", "sha256": sha256(script)}])
    assert [path.name for path in layout.ENGINES.iterdir()] == [".build.lock"]


def test_an_adopted_engine_is_watched_but_its_neighbours_are_not(host, context, vendor, bare_python, tmp_path):
    def adopt():
        return host.engine(context, python=bare_python, env={"PYTHONPATH": str(vendor)})

    first = adopt()
    assert (first["changed"], first["root"], first["pythonpath"]) == (False, None, [])
    zipfile.ZipFile(wheel(tmp_path, "unrelated", "1")).extractall(vendor)
    assert (api.findings(first["record"]), api.stamp(adopt()["record"])) == ([], api.stamp(first["record"]))
    (vendor / "numpy-1.dist-info").rename(vendor / "numpy-2.dist-info")
    assert [finding.cause.split()[1] for finding in api.findings(first["record"])] == ["removed", "installed"]
    second = adopt()
    assert api.findings(second["record"]) == []
    assert api.stamp(second["record"]) != api.stamp(first["record"])
    shutil.rmtree(vendor / "vllm")
    assert api.findings(second["record"])[0].cause == "is missing"
    with pytest.raises(FleetError, match=f"finds no vllm in {vendor}"):
        adopt()


def test_extra_packages_go_ahead_of_an_adopted_engine(host, context, vendor, bare_python, index):
    wheel(index, "transformers", "4.55", ["numpy", "torch", "tokenizers"])
    wheel(index, "numpy", "2"), wheel(index, "torch", "2.9"), wheel(index, "tokenizers", "3")
    wheel(index, "greedy", "1", ["torch>=2.9"])
    given = {"python": bare_python, "env": {"PYTHONPATH": str(vendor)}}
    extra = host.engine(context, packages=["transformers==4.55"], **given)
    assert versions(extra, "transformers", "tokenizers", "numpy", "torch", under=vendor) == [
        "4.55",
        "3",
        "1",
        "2.1+corex",
    ]
    assert {path.name.partition("-")[0] for path in Path(extra["pythonpath"][0]).iterdir()} == {
        "transformers",
        "tokenizers",
    }
    assert versions(host.engine(context, **given), "transformers", under=vendor) == ["4.40"]
    with pytest.raises(FleetError, match=r"torch===2\.1\+corex"):
        host.engine(context, packages=["greedy"], **given)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_an_engine_must_be_readable_and_root_builds_over_no_one_elses(host, context, vendor, index):
    given = {"python": "/usr/bin/python3", "env": {"PYTHONPATH": str(vendor)}}
    vendor.chmod(0o700)
    with pytest.raises(FleetError, match=f"user nobody cannot read {vendor}/vllm"):
        host.engine(context, user="nobody", **given)
    vendor.chmod(0o777)
    with pytest.raises(FleetError, match="root does not run it"):
        host.engine(context, user="nobody", packages=[str(wheel(index, "extra", "1"))], **given)
