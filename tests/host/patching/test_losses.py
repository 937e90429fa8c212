"""No lost record, missing blob or absent install costs an original."""

import importlib.util
import os
import py_compile
import shutil
import sys

import pytest
from host.damage import DAMAGES, files_in
from host.patching.kit import Host, install

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import api, operations


def steps(host):
    return [
        host.copy("vllm/config.py", "LIMIT = 2\n"),
        host.replace("vllm/ops/attention.py", "128", "256"),
        host.copy("vllm/new.py", "NEW = 1\n"),
        host.copy("plugin/__init__.py", "PLUGIN = 1\n"),
    ]


def staged_and_switched(host):
    for operation in (operations.stage, operations.switch):
        host.call(operation, host.request(*steps(host)))


def verify_fails(host):
    try:
        return bool(api.findings(host.state, host.request(*steps(host))))
    except FleetError:
        return True


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_sweep_of_the_patch_state(tmp_path, host, damage):
    staged_and_switched(host)
    assert len(files_in(host.state)) > 6
    for number, name in enumerate(path.relative_to(host.state) for path in files_in(host.state)):
        fresh = Host(tmp_path.resolve() / str(number))
        pristine = fresh.snapshot()
        staged_and_switched(fresh)
        patched, content = fresh.snapshot(), (fresh.state / name).read_bytes()
        DAMAGES[damage](fresh.state / name)
        was_noticed = verify_fails(fresh)
        try:
            staged_and_switched(fresh)
            refusal = ""
        except FleetError as error:
            refusal = str(error).lower()
            (fresh.state / name).write_bytes(content)
        assert not refusal or (was_noticed and "reinstall" in refusal), name
        assert was_noticed or name.name == "staged.json", name
        assert (fresh.snapshot(), verify_fails(fresh)) == (patched, False), name
        api.revert(fresh.state)
        assert fresh.snapshot() == pristine, name


@pytest.mark.parametrize("lost", ["state.json", "blobs"])
def test_the_advice_for_a_loss_works(host, lost):
    pristine, step = host.snapshot(), host.copy("vllm/config.py", "LIMIT = 2\n")
    host.apply(step)
    (shutil.rmtree if lost == "blobs" else os.unlink)(host.state / lost)
    with pytest.raises(FleetError, match="einstall"):
        host.apply(step)
    for root in (host.first, host.second):
        install(root.parent)
    if lost == "state.json":
        host.state.rename(host.top / "aside")
    host.apply(step)
    api.revert(host.state)
    assert host.snapshot() == pristine


@pytest.mark.parametrize("meanwhile", [staged_and_switched, Host.apply, lambda host: api.revert(host.state)])
def test_an_install_that_is_absent_for_a_run_keeps_its_originals(host, meanwhile):
    pristine = host.snapshot()
    staged_and_switched(host)
    away = host.second.parent.rename(host.top / "away")
    meanwhile(host)
    api.guard(host.state)
    assert not host.second.parent.exists()
    away.rename(host.second.parent)
    assert verify_fails(host)
    staged_and_switched(host)
    host.apply()
    assert host.snapshot() == pristine


def test_the_guard_removes_bytecode_that_would_undo_a_patch(host):
    host.services = [
        {"python": sys.executable, "env": {"PYTHONPATH": str(host.first.parent)}, "cwd": "/", "user": None}
    ]
    stock = shutil.copy(host.first / "config.py", host.top / "stock.py")
    host.apply(host.copy("vllm/config.py", "LIMIT = 2\n"))
    shutil.copystat(host.first / "config.py", stock)
    forged = importlib.util.cache_from_source(str(host.first / "config.py"))
    py_compile.compile(str(stock), forged, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    api.guard(host.state)
    assert not os.path.exists(forged)
