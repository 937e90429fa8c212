import os
import subprocess
import sys
from pathlib import Path

import pytest

from inferfleet.controller.inventory import fleet_folder


class Folder:
    """What `inferfleet init` makes, and the programs that a user runs in it."""

    def __init__(self, path):
        self.path = path
        fleet_folder.set_up(path)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)
        return self.path / name

    def run(self, program, *arguments, status=0):
        env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        # With `false` for ssh, nothing leaves this machine.
        env["ANSIBLE_SSH_EXECUTABLE"] = "false"
        command = [Path(sys.executable).with_name(program), *arguments]
        done = subprocess.run(command, cwd=self.path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "我的 fleet")
