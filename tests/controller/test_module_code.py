"""The two halves of getting our code to a host: `zipapp.build` and `module.load_code`."""

import base64
import hashlib
import json
import os
import subprocess
import sys

import pytest

from inferfleet.controller.base import zipapp
from inferfleet.host import module

CODE = zipapp.build()
# An interpreter that, like a host's, has nothing of ours but that one file.
MODULE = """
import json, pathlib, runpy, sys, types
shipped = runpy.run_path(sys.argv[1])
shipped["load_code"].__globals__["CODE_CACHE"] = pathlib.Path(sys.argv[2])
def leave(**result):
    print(json.dumps(result))
    sys.exit()
shipped["load_code"](types.SimpleNamespace(params=json.load(sys.stdin), exit_json=leave, fail_json=leave))
import inspect
from inferfleet.host.patch.probes import paths
leave(file=paths.__file__, has_source="def " in inspect.getsource(paths))
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def call(cache, *, send=False, keep=True, code=CODE):
    params = {
        "code": {"sha256": hashlib.sha256(code).hexdigest(), "keep": keep},
        "code_archive": base64.b64encode(code).decode() if send else None,
    }
    argv = [sys.executable, "-I", "-S", "-c", MODULE, module.__file__, str(cache)]
    return json.loads(subprocess.run(argv, input=json.dumps(params), text=True, stdout=subprocess.PIPE).stdout)


def test_a_host_asks_once_and_then_runs_its_compiled_copy(cache):
    assert call(cache)["needs_code"]
    assert call(cache, send=True)["has_source"]
    again = call(cache)
    assert (again["file"].startswith(str(cache)), again["file"].endswith(".pyc")) == (True, True)
    assert again["has_source"], "probes are sent to other interpreters as source"


def test_a_dry_run_keeps_nothing(cache):
    assert call(cache, send=True, keep=False)["has_source"]
    assert not cache.exists()


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(CODE[:999]), lambda path: path.chmod(0o666)])
def test_a_damaged_or_exposed_copy_is_not_run(cache, harm):
    call(cache, send=True)
    harm(*cache.iterdir())
    assert call(cache)["needs_code"]
    call(cache, send=True)
    assert call(cache)["has_source"]


def test_new_code_spares_what_another_controller_may_be_running(cache):
    versions = [CODE + b"\0" * number for number in range(module.KEPT_COPIES + 1)]
    for age, code in enumerate(versions):
        before = set(cache.glob("*"))
        assert call(cache, code=code)["needs_code"]
        call(cache, send=True, code=code)
        os.utime(*set(cache.glob("*")) - before, (age, age))
    assert ["needs_code" in call(cache, code=code) for code in versions] == [True] + [False] * module.KEPT_COPIES


def test_a_servers_own_folder_is_no_copy(cache):
    (cache / "chat.pyz").mkdir(parents=True)
    os.utime(cache / "chat.pyz", (0, 0))
    for number in range(module.KEPT_COPIES):
        assert call(cache, send=True, code=CODE + b"\0" * number)["has_source"]


def test_nothing_is_written_where_others_could_have_put_a_link(cache):
    cache.mkdir()
    cache.chmod(0o777)
    assert call(cache, send=True)["has_source"]
    assert not any(cache.iterdir())
