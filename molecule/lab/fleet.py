"""Driving a running lab from a scenario's tests: playbooks as a user runs them, and commands behind their back."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from .containers import Lab
from .system import PROJECT, podman

RECAP = re.compile(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)\s+unreachable=(\d+)\s+failed=(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Run:
    status: int
    output: str

    @property
    def text(self) -> str:
        """The output without the line breaks that Ansible puts into long messages."""
        return " ".join(self.output.split())

    @property
    def changed(self) -> set[str]:
        return {host for host, changed, _, _ in RECAP.findall(self.output) if int(changed)}

    @property
    def failed(self) -> set[str]:
        return {host for host, _, lost, failed in RECAP.findall(self.output) if int(lost) or int(failed)}

    @property
    def table(self) -> dict[str, dict[str, str]]:
        """The cells of each host's row in the table that ends a run, by their headings in lower case."""
        lines = self.output.partition("\nFLEET *")[2].partition("\n\n")[0].splitlines()[1:]
        rows = [re.split("  +", line) for line in lines if not line.startswith(" ")]
        return {row[0]: dict(zip(map(str.lower, rows[0]), row, strict=False)) for row in rows[1:]}

    @property
    def states(self) -> dict[str, str]:
        return {host: row["state"] for host, row in self.table.items()}


class Playbook:
    """A run in the background."""

    def __init__(
        self, argv: list[str], scratch: Path, folder: Path = PROJECT, more_env: Mapping[str, str] | None = None
    ) -> None:
        descriptor, name = tempfile.mkstemp(dir=scratch, suffix=".log")
        self.log = Path(name)
        # Molecule's own settings would hide the project's, and colour the output.
        env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        self.process = subprocess.Popen(
            argv,
            cwd=folder,
            env={**env, **(more_env or {}), "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=descriptor,
            stderr=descriptor,
            start_new_session=True,
        )
        os.close(descriptor)

    def wait(self, succeeds: bool | None = None) -> Run:
        run = Run(self.process.wait(timeout=1500), self.log.read_text())
        # Pytest shows this if the test fails.
        print(f"$ {self.process.args!r}\n{run.output}")
        if succeeds is not None and (run.status == 0) != succeeds:
            raise AssertionError(f"the playbook exited with status {run.status}")
        return run


class Fleet:
    def __init__(self, inventory: Path, scratch: Path) -> None:
        self.inventory, self.scratch = inventory, scratch
        self.hosts = json.loads(Lab(inventory).record.read_text())["hosts"]

    def command(self, playbook: str, *arguments: str, **variables: object) -> list[str]:
        descriptor, extra = tempfile.mkstemp(dir=self.scratch, suffix=".json")
        with os.fdopen(descriptor, "w") as stream:
            json.dump(variables, stream)
        return ["ansible-playbook", "-i", str(self.inventory), playbook, "-e", f"@{extra}", *arguments]

    def start(self, playbook: str, *arguments: str, **variables: object) -> Playbook:
        """With Ansible's own output, in which a test can follow the tasks."""
        env = {"ANSIBLE_STDOUT_CALLBACK": "default"}
        return Playbook(self.command(playbook, *arguments, **variables), self.scratch, more_env=env)

    def succeeds(self, playbook: str, *arguments: str, **variables: object) -> Run:
        return self.start(playbook, *arguments, **variables).wait(succeeds=True)

    def fails(self, playbook: str, *arguments: str, **variables: object) -> Run:
        return self.start(playbook, *arguments, **variables).wait(succeeds=False)

    def shell(self, host: str, script: str) -> str:
        """As root, and not through Ansible or any code of the product."""
        return podman("exec", self.hosts[host]["container"], "bash", "-euc", script)

    def url(self, host: str, port: int) -> str:
        return f"http://127.0.0.1:{self.hosts[host]['ports'][str(port)]}"

    def invocation(self, host: str, deployment: str) -> str:
        """Changes whenever the deployment's unit starts."""
        return self.shell(host, f"systemctl show --value -p InvocationID inferfleet-{deployment}")

    def bundle(self, name: str, *steps: object) -> str:
        folder = self.scratch / name
        folder.mkdir(exist_ok=True)
        (folder / "bundle.yml").write_text(yaml.safe_dump({"description": name, "steps": list(steps)}))
        return str(folder)
