import errno
import os
import socket
import subprocess
import uuid
from pathlib import Path

import pytest
from host.inspection.kit import NOBODY, SYSTEM_PYTHON, contents, give, make_venv, needs_root, package, service, write

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch.discovery import Install
from inferfleet.host.patch.script_effect import Effect, run_script
from inferfleet.host.sandbox import kernel
from inferfleet.host.sandbox.content import File
from inferfleet.host.sandbox.in_place import Ground


class Host:
    """A venv with the served vllm and transformers, and a second vllm, which is the one in hand."""

    def __init__(self, top, ground=None):
        self.top, self.ground = top, ground
        python, self.site = make_venv(top / "venv")
        self.served = package(self.site, files={"a.py": "served\n"})
        self.transformers = package(self.site, "transformers")
        self.vllm = package(top / "vendor", files={"a.py": "vendor\n", "sub/b.py": "b\n"})
        self.service = service(python=python)

    def run(self, text, name="fix.py", siblings=None, changes=None, packages=None, timeout=60, **options):
        files = {file: File(source.encode()) for file, source in {name: text, **(siblings or {})}.items()}
        before = contents(self.top)
        try:
            return run_script(
                name,
                files,
                service=self.service,
                packages={"vllm": self.vllm, **(packages or {})},
                others=[Install("vllm", self.served), Install("vllm", self.vllm)],
                changes=changes or {},
                timeout=timeout,
                ground=self.ground,
                **options,
            )
        finally:
            assert contents(self.top) == before


either_way = pytest.mark.parametrize("host", ["sandbox", "in place"], indirect=True)
in_place = pytest.mark.parametrize("host", ["in place"], indirect=True)


@pytest.fixture
def host(top, tmp_path, request, monkeypatch):
    if getattr(request, "param", None) != "in place":
        return Host(top)
    monkeypatch.delattr(kernel, "unshare")
    return Host(top, Ground(tmp_path / "trial", whole_host=False))


@pytest.mark.parametrize(
    "locate",
    [
        "import vllm; root = vllm.__path__[0]",
        "import importlib.util; root = importlib.util.find_spec('vllm').submodule_search_locations[0]",
        "import site; root = site.getsitepackages()[0] + '/vllm'",
        "root = '{served}'",
        "from helper import root",
    ],
)
def test_every_way_of_finding_vllm_leads_to_the_install_in_hand(host, locate):
    text = locate.format(served=host.served) + "\nopen(root + '/a.py', 'a').write('more'); print('done')"
    effect = host.run(text, siblings={"helper.py": f"root = '{host.vllm}'"})
    assert effect == Effect({host.vllm / "a.py": File(b"vendor\nmore")}, "done\n")


@either_way
def test_the_first_site_directory_leads_there_even_if_it_has_no_vllm(host):
    host.service = service(python=make_venv(host.top / "bare")[0])
    effect = host.run("import site, os; os.remove(site.getsitepackages()[0] + '/vllm/a.py')")
    assert effect.changes == {host.vllm / "a.py": None}


@either_way
def test_modes_deletions_renames_and_links_count_and_bytecode_does_not(host):
    text = f"""
import compileall, os
os.chdir('{host.vllm}')
os.chmod('a.py', 0o755)
os.rename('sub', 'moved')
os.symlink('a.py', 'link.py')
open('__init__.py', 'w').close()
compileall.compile_dir('.', quiet=2)
"""
    assert host.run(text).changes == {
        host.vllm / "a.py": File(b"vendor\n", 0o755),
        host.vllm / "sub/b.py": None,
        host.vllm / "moved/b.py": File(b"b\n"),
        host.vllm / "link.py": File(b"a.py", 0o777, link=True),
    }


@either_way
def test_a_shell_script_sees_earlier_steps_and_spans_packages_and_folders(host):
    text = f"""
root=$(python3 -c 'import vllm; print(vllm.__path__[0])')
[[ ! -e "$root/sub" ]] || exit 1
sed -i s/staged/edited/ "$root/new/c.py"
cp "$(dirname "$0")/data.txt" "{host.transformers}/"
mkdir -p "{host.top}/fixed/path" "{host.site}/extra"
echo lib > "{host.top}/fixed/path/x.so"
echo new > "{host.site}/extra/__init__.py"
"""
    blob = write(host.top, {"blob": "staged"}) / "blob"
    changes = {host.vllm / "new/c.py": File(blob), host.vllm / "a.py": File(b"kept"), host.vllm / "sub/b.py": None}
    changes[host.served / "new/c.py"] = File(blob)
    packages = {"transformers": host.transformers, "extra": host.vllm.parent / "extra"}
    effect = host.run(text, "fix.sh", {"data.txt": "data"}, changes, packages, folders=[host.top / "fixed/path"])
    assert effect.changes == {
        host.vllm / "new/c.py": File(b"edited"),
        host.transformers / "data.txt": File(b"data"),
        host.top / "fixed/path/x.so": File(b"lib\n"),
        host.vllm.parent / "extra/__init__.py": File(b"new\n"),
    }


def test_a_shell_script_saved_on_windows(host):
    effect = host.run(f"\ufeff#!/bin/sh -e\r\necho new > '{host.vllm}/a.py'\r\n", "fix.sh")
    assert effect.changes == {host.vllm / "a.py": File(b"new\n")}


def test_writes_to_temporary_folders_are_dropped(host):
    paths = [Path(folder, uuid.uuid4().hex) for folder in ("/tmp", "/var/tmp", "/dev/shm", host.top)]
    text = "set -e; mktemp; touch beside-the-script" + "".join(f"; echo x > '{path}'" for path in paths)
    assert host.run(text, "fix.sh").changes == {}
    assert not any(path.exists() for path in paths)


@pytest.mark.parametrize(
    "target", ["{site}/transformers/__init__.py", "{site}/x.pth", "{top}/venv/bin/x", "/usr/{new}"]
)
@pytest.mark.parametrize("verb", ["open(path, 'w').write('x')", "os.makedirs(path + '.d')"])
def test_any_other_write_fails_by_name_though_the_script_hides_errors(host, target, verb):
    path = target.format(site=host.site, top=host.top, new=uuid.uuid4().hex)
    with pytest.raises(FleetError, match="outside its declared packages") as error:
        host.run(f"import os\npath = {path!r}\ntry: {verb}\nexcept OSError: pass")
    assert path in str(error.value)
    assert not path.startswith("/usr") or not (os.path.exists(path) or os.path.exists(f"{path}.d"))


@either_way
def test_a_deletion_elsewhere_fails_by_name(host):
    with pytest.raises(FleetError, match=r"site-packages/transformers\n"):
        host.run(f"rm -rf '{host.transformers}'", "fix.sh")


def test_a_failure_carries_the_output(host):
    with pytest.raises(FleetError, match=r"(?s)fix.py exited with status 1.*so far.*anchor missing"):
        host.run(f"open('{host.vllm}/a.py', 'w'); print('so far'); raise ValueError('anchor missing')")


def running(word):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] if word.encode() in path.read_bytes() else []
        except (FileNotFoundError, ProcessLookupError):
            continue
    return found


@either_way
@pytest.mark.parametrize("ending", ["", "sleep 600"])
def test_no_process_outlives_the_script(host, ending):
    seconds = f"600.{uuid.uuid4().int % 10**9}"
    text = f"setsid sleep {seconds} &\nsleep 0.1\n{ending}"
    if ending:
        with pytest.raises(FleetError, match=r"limit is 1 s\) timed out"):
            host.run(text, "fix.sh", timeout=1)
    else:
        host.run(text, "fix.sh")
    assert running(seconds) == []


def test_what_a_script_printed_before_its_time_ran_out_is_kept(host):
    with pytest.raises(FleetError, match="waiting for a lock"):
        host.run("import time; print('waiting for a lock'); time.sleep(600)", timeout=3)


def test_the_hosts_network_is_out_of_reach(host):
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(FleetError, match="Connection refused"):
        host.run(f"import socket; socket.create_connection({server.getsockname()})")


@needs_root
@pytest.mark.parametrize("expose", [give, lambda path: path.chmod(0o775)])
def test_an_install_that_another_user_can_write_is_patched_without_root(host, expose):
    host.service = service(python=SYSTEM_PYTHON)
    expose(host.vllm)
    effect = host.run("import os, vllm; open(vllm.__path__[0] + '/a.py', 'w').write(str(os.geteuid()))")
    assert effect.changes == {host.vllm / "a.py": File(str(NOBODY).encode())}


def test_a_refused_namespace_is_explained(host, monkeypatch):
    def refuse(flags):
        raise OSError(errno.EPERM, "unshare: Operation not permitted")

    monkeypatch.setattr(kernel, "unshare", refuse)
    with pytest.raises(FleetError, match=r"refuses the private mount namespace.*SYS_ADMIN"):
        host.run("")


@in_place
def test_in_place_the_sources_of_other_packages_come_back_and_other_losses_are_named(host):
    text = f"cd '{host.site}'; echo x >> transformers/__init__.py; mkdir new; touch new/x.so; chmod 700 transformers"
    with pytest.raises(FleetError, match=r"(?s)outside its declared.*new/x.so.*transformers/__init__.py") as error:
        host.run(text, "fix.sh")
    assert "no copy" not in str(error.value)
    write(host.transformers, {"big.so": "same"})
    with pytest.raises(FleetError, match=r"no copy, and stay as the script left them .1 in all.:\n.*big.so$"):
        host.run(f"printf same > '{host.transformers}/big.so'", "fix.sh")


@in_place
def test_in_place_hard_links_times_and_bytecode_are_as_they_were(host):
    for twin in (host.site / "cached.txt", host.served / "twin.py"):
        os.link(host.vllm / "a.py", twin)
    write(host.served, {"__pycache__/a.pyc": "bytecode"})
    files = [host.vllm / "a.py", host.served / "a.py"]
    times = [path.stat().st_mtime_ns for path in files]
    assert list(host.run(f"echo more >> '{host.vllm}/a.py'", "fix.sh").changes) == [host.vllm / "a.py"]
    assert [path.stat().st_mtime_ns for path in files] == times


@in_place
def test_in_place_is_refused_while_a_process_has_a_file_of_the_install_loaded(host):
    code = "import mmap, time; held = mmap.mmap(0, 0, prot=mmap.PROT_READ); print(flush=True); time.sleep(60)"
    with (host.served / "a.py").open() as file:
        server = subprocess.Popen([host.service.python, "-c", code], stdin=file, stdout=subprocess.PIPE)
    with server:
        try:
            server.stdout.readline()
            with pytest.raises(FleetError, match=rf"process {server.pid} .* has .*a.py loaded"):
                host.run("")
        finally:
            server.kill()
