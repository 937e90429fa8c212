"""However a switch ends, the installs are wholly old or wholly new."""

import contextlib
import errno
import itertools
import os
import py_compile
import shutil
import signal
import subprocess
import sys
import traceback

import pytest
from host.patching.kit import Host, install, needs_root, write

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import api, journal, operations

# Each `open` that creates a file is followed by one of these, so the moment after it is covered too.
WRITES = {"rename", "replace", "link", "symlink", "unlink", "mkdir", "rmdir", "chmod", "fchmod", "chown", "fchown"}
WRITES |= {"fsync", "write", "utime"}


def at_operation(number, act):
    """Call `act` just before this process's file operation of that number."""
    count = itertools.count()

    def watch(_frame, event, function):
        is_file_call = event == "c_call" and (function.__module__ == "posix" or function.__name__ == "write")
        if is_file_call and function.__name__ in WRITES and next(count) == number:
            act()

    sys.setprofile(watch)


def start(work):
    child = os.fork()
    if child == 0:
        try:
            work()
        except BaseException:  # noqa: BLE001 - the parent reads the status
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return child


def killed_at(number, work):
    """Whether `work` got as far as that operation, where it was killed."""

    def doomed():
        at_operation(number, lambda: os.kill(os.getpid(), signal.SIGKILL))
        work()

    _, status = os.waitpid(start(doomed), 0)
    assert status in (0, signal.SIGKILL)
    return status != 0


class Switch:
    """A staged switch from one bundle to another, with every kind of change, that can be set back."""

    def __init__(self, host):
        self.host = host
        (host.first / "alias.py").symlink_to("config.py")
        self.pristine = host.snapshot()
        host.apply(
            host.replace("vllm/config.py", "1", "2"),
            host.copy("vllm/dropped/__init__.py", "OLD = 1\n"),
            host.copy("vllm/shape", "a file"),
            host.copy("vllm/alias.py", "NO_LINK = 1\n"),
        )
        for source in (host.first / "config.py", host.first / "dropped/__init__.py"):
            py_compile.compile(source)
        self.request = host.request(
            host.replace("vllm/config.py", "1", "3"),
            host.remove("vllm/ops/attention.py"),
            host.copy("vllm/shape/inner.txt", "a folder now" * 1000),
            host.copy(f"{host.sites}/opt/kernels/table.txt", "outside"),
        )
        host.call(operations.stage, self.request)
        self.old = host.snapshot()
        self.save()
        self.run()
        self.new = host.snapshot()
        assert self.old != self.new

    def run(self):
        assert "needs" not in operations.switch(self.host.state, self.request, None)

    def save(self):
        for folder in (self.host.sites, self.host.state):
            shutil.rmtree(self.host.top / "saved" / folder.name, ignore_errors=True)
            shutil.copytree(folder, self.host.top / "saved" / folder.name, symlinks=True)

    def set_back(self):
        for folder in (self.host.sites, self.host.state):
            shutil.rmtree(folder)
            shutil.copytree(self.host.top / "saved" / folder.name, folder, symlinks=True)

    def outcome(self):
        """Recover as the start guard does. It must find nothing to repair, since that would hide a torn switch."""
        assert not [note for note in api.guard(self.host.state) if note.startswith("repaired")]
        found = self.host.snapshot()
        assert found in (self.old, self.new)
        assert (api.findings(self.host.state, self.request) == []) == (found == self.new)
        api.revert(self.host.state)
        assert self.host.snapshot() == self.pristine
        return "new" if found == self.new else "old"


def test_killed_at_every_file_operation(host):
    switch, outcomes, torn = Switch(host), [], 0
    for number in itertools.count():
        switch.set_back()
        if not killed_at(number, switch.run):
            break
        if host.snapshot() not in (switch.old, switch.new):
            torn += 1
            assert [found.kind for found in api.findings(host.state, switch.request)] == ["unfinished_switch"]
        outcomes.append(switch.outcome())
    assert torn > 50
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == ["old", "new"]


def interrupt_before_the_commit(switch):
    def run():
        journal.State.save = lambda *_: os._exit(0)
        switch.run()

    switch.set_back()
    os.waitpid(start(run), 0)
    assert journal.is_unfinished(switch.host.state)


def test_recovery_killed_at_every_file_operation(host):
    switch = Switch(host)
    interrupt_before_the_commit(switch)
    switch.save()
    for number in itertools.count():
        switch.set_back()
        if not killed_at(number, lambda: api.guard(host.state)):
            break
        assert switch.outcome() == "old"
    assert number > 20


def test_the_next_run_ends_an_interrupted_switch(host):
    switch = Switch(host)
    interrupt_before_the_commit(switch)
    assert "an interrupted switch was undone" in host.call(operations.switch, switch.request)["notes"]
    assert host.snapshot() == switch.new


def test_recovery_keeps_the_files_of_an_upgrade_made_meanwhile(host):
    interrupt_before_the_commit(Switch(host))
    install(host.first.parent, "0.7.0", {"__init__.py": "", "config.py": "LIMIT = 70\n"})
    api.revert(host.state)
    assert (host.first / "config.py").read_text() == "LIMIT = 70\n"
    assert not list(host.sites.rglob(".inferfleet-*"))


def test_no_space_at_every_file_operation(host):
    switch, failures = Switch(host), []

    def fail():
        failures.append(number)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for number in itertools.count():
        switch.set_back()
        message = ""
        try:
            at_operation(number, fail)
            switch.run()
        except (FleetError, OSError) as error:
            message = str(error)
        sys.setprofile(None)
        if number not in failures:
            break
        if "No install was changed" in message:
            assert host.snapshot() == switch.old
        switch.outcome()
    assert len(failures) > 50


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


@needs_root
@pytest.mark.parametrize("state_on_it", [True, False])
def test_a_really_full_disk(tmp_path, state_on_it):
    with small_disk(tmp_path / "disk") as disk:
        host = Host(disk, None if state_on_it else tmp_path / "state")
        switch, outcomes = Switch(host), []
        for free_pages in itertools.count():
            switch.set_back()
            space = os.statvfs(disk)
            write(disk, {"filler": bytes((space.f_bavail - free_pages) * space.f_bsize)})
            try:
                switch.run()
            except (FleetError, OSError) as error:
                outcomes.append(str(error))
                assert host.snapshot() == switch.old
            else:
                assert host.snapshot() == switch.new
                break
            (disk / "filler").unlink()
    assert len(outcomes) > 5
    assert all("No space left on device" in message for message in outcomes)


@needs_root
def test_a_file_that_is_a_mount_point_changes_none(host):
    before = host.snapshot()
    busy = host.second / "config.py"
    subprocess.run(["mount", "--bind", busy, busy], check=True)
    try:
        with pytest.raises(FleetError, match=f"cannot change {busy}.*No install was changed"):
            host.apply(host.replace("vllm/config.py", "1", "2"))
    finally:
        subprocess.run(["umount", busy], check=True)
    assert host.snapshot() == before


def test_switches_at_once(host):
    pristine = host.snapshot()
    lists = [[host.copy(f"vllm/data/{number}.txt", name) for number in range(20)] for name in "abc"]
    results = []
    for steps in lists:
        host.apply(*steps)
        results.append(host.snapshot())
    for _ in range(5):
        api.revert(host.state)
        assert host.snapshot() == pristine
        children = [start(lambda steps=steps: host.apply(*steps)) for steps in lists]
        assert [os.waitpid(child, 0)[1] for child in children] == [0, 0, 0]
        assert api.findings(host.state, host.request(*lists[results.index(host.snapshot())])) == []
