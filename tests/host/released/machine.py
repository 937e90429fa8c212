"""A made-up machine in a folder, on which the same code gives the same files and hashes wherever it runs."""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from inferfleet.host import layout
from inferfleet.host.driver import state as driver_state
from inferfleet.host.gateway import program
from inferfleet.host.rollout import leases, undo
from inferfleet.host.serve import logs, metrics, paths, release, stamps, state, switch, watchdog

GOLDEN = Path(__file__).parents[2] / "golden"
TOP = "/machine"
NOW = 1_800_000_000
INVOCATION = "1" * 32
UNIT_STATUS = f"ActiveState=active\nSubState=running\nInvocationID={INVOCATION}\nNeedDaemonReload=no"
FILE_ENTRY = r'("file",\s*"[0-9a-f]+",\s*\d+,\s*)'
# What no test can choose: file times, inode numbers, owners and the size of a folder.
ACCIDENTS = [
    (r"(?<![\w.])\d{19}(?![\w.])", f"{NOW}000000000"),
    (rf'(\.py": \[)\d+(, {NOW}000000000\])', r"\g<1>7\2"),
    (rf"({NOW}000000000,\s*)\d{{1,18}}(\s*\])", r"\g<1>7\2"),
    (FILE_ENTRY + r"-1(,\s*)-1", r"\g<1>0\g<2>0"),
    (r'"\d+ (100[0-7]{3} [0-9a-f]{64}")', r'"0 \1'),
    (r'\d+(,\s*)"\d+ 40755 folder"', r'4096\1"0 40755 folder"'),
]


def golden(name):
    return json.loads((GOLDEN / name).read_bytes())


def golden_files(folder):
    return {path.name: path.read_bytes().decode() for path in (GOLDEN / folder).iterdir()}


def as_json(value):
    return json.dumps(value, indent=1, sort_keys=True) + "\n"


class Machine:
    """Its records are under `top`, its clock stands still, and its systemd says that every unit runs."""

    def __init__(self, top, patch):
        self.top, self.patch, self.state = top, patch, top / "state"
        self.aliases = {str(top): TOP}
        for module, name, place in [
            *((module, "PATH", "host.json") for module in (state, switch, undo)),
            (driver_state, "PATH", "driver.json"),
            (layout, "ENGINES", "engines"),
            (layout, "PATCH_STATE", "patch"),
            (leases, "PATH", "leases.json"),
            (logs, "FOLDER", "failures"),
            (metrics, "RECORD", "metrics.json"),
            (program, "UNITS", "units"),
            (release, "FOLDER", "releases"),
            (stamps, "FOLDER", "started"),
            (watchdog, "FOLDER", "watchdog"),
        ]:
            patch.setattr(module, name, self.state / place)
        patch.setattr(paths, "DROP_IN_ROOTS", ())
        patch.setenv("INFERFLEET_CACHE", str(top / "cache"))
        gmtime, start = time.gmtime, subprocess.Popen.__init__
        patch.setattr(time, "time", lambda: float(NOW))
        patch.setattr(time, "gmtime", lambda seconds=NOW: gmtime(seconds))
        patch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=0xA << 124))

        def without_systemd(process, args, *more, **options):
            start(process, ["echo", UNIT_STATUS] if args[0] == "systemctl" else args, *more, **options)

        patch.setattr(subprocess.Popen, "__init__", without_systemd)

    def portable(self, text):
        for local, alias in self.aliases.items():
            text = text.replace(local, alias)
        for pattern, fixed in ACCIDENTS:
            text = re.sub(pattern, fixed, text)
        return text

    def hash_portably(self):
        """For hashes that rightly cover paths and file times. It acts below inferfleet, whose modules may move."""
        sha256 = hashlib.sha256

        def of_portable(data=b"", **options):
            return sha256(self.portable(data.decode("latin-1")).encode("latin-1"), **options)

        self.patch.setattr(hashlib, "sha256", of_portable)

    def read(self, path):
        return self.portable(path.read_bytes().decode())

    def put(self, name, path):
        """Leave a golden file at `path`, as if the released version had written it on this machine."""
        text = (GOLDEN / name).read_bytes().decode()
        for local, alias in self.aliases.items():
            text = text.replace(alias, local)
        if os.geteuid():
            text = re.sub(FILE_ENTRY + r"0(,\s*)0", r"\1-1\2-1", text)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def keep_release(self, host):
        """Store the release that was captured from this lab host, and load it."""
        name = f"lab/release-{host}.json"
        return release.Release.load(self.put(name, release.FOLDER / f"{golden(name)['id']}.json").stem)


@contextlib.contextmanager
def made_up(folder):
    umask = os.umask(0o022)
    try:
        with pytest.MonkeyPatch.context() as patch:
            yield Machine(folder.resolve(), patch)
    finally:
        os.umask(umask)
