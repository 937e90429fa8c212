"""Writes the files beside it with the released inferfleet: `python tests/golden/write.py [--lab]`.

They are what hosts and caches in the field hold, so never edit one, and never write one with the checkout's code.
A test that differs from them means that an upgrade restarts, rebuilds or fails to read something.

| Files | Made from |
|---|---|
| `lab/` | With `--lab`: the hosts of the scenario `upgrade`, after the released site.yml |
| `names.json` | The released sources |
| The rest | `cases.py` in tests/host/released and tests/controller/released. Some start from `lab/` |

The cases run on a made-up machine, whose `ACCIDENTS` say which values are replaced by fixed ones.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
sys.path += [str(PROJECT / "tests"), str(PROJECT / "molecule")]

from controller.released import cases as controller_cases  # noqa: E402
from host.released import cases as host_cases  # noqa: E402
from host.released.machine import made_up  # noqa: E402
from lab import released, replicas  # noqa: E402
from lab.fleet import Fleet  # noqa: E402

import inferfleet  # noqa: E402
from inferfleet.controller.desired import RELEASE_SETTINGS  # noqa: E402


def replace_folder(name, files):
    shutil.rmtree(HERE / name, ignore_errors=True)
    (HERE / name).mkdir(parents=True)
    for file, text in files.items():
        (HERE / name / file).write_bytes(text.encode())


def capture():
    lab, inventory = PROJECT / "molecule/lab/lab", PROJECT / "molecule/upgrade/inventory"
    subprocess.run([lab, "up", inventory], check=True)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            fleet = Fleet(inventory, Path(scratch))
            released.succeeds(fleet, "site.yml", **replicas.release(fleet, "one"))
        records = {f"release-{host}.json": (host, "releases") for host in ("adopted", "built")}
        records["preflight-answer.json"] = ("adopted", "preflight")
        return {name: fleet.shell(host, f"cat /var/lib/inferfleet/{kind}/*") for name, (host, kind) in records.items()}
    finally:
        subprocess.run([lab, "down", inventory], check=True)


def defined(statements):
    """The names that these statements bind other than by an import, and those in `__all__`."""
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name)]
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))
            if [name.id for name in names] == ["__all__"]:
                yield from ast.literal_eval(node.value)
        elif isinstance(node, ast.If | ast.Try) and not ast.unparse(node).startswith(("if __name__", "if TYPE_")):
            yield from defined([*node.body, *node.orelse])


def public_names(source):
    lines = []
    for path in sorted(source.rglob("*.py")):
        module = ".".join(path.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
        names = set(defined(ast.parse(path.read_bytes()).body))
        public = sorted(name for name in names if not name.startswith("_") or name == "__version__")
        lines.append(f" {json.dumps(module)}: {json.dumps(public)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def main():
    source = released.tree() / "src"
    if not Path(inferfleet.__file__).is_relative_to(source):
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **released.environment()})
    known = {f"{role}_{field}" for role, settings in RELEASE_SETTINGS.items() for field in settings.model_fields}
    if unused := known.difference(*controller_cases.INVENTORIES.values()):
        sys.exit(f"No inventory in inventories.yml sets {', '.join(sorted(unused))}.")
    if "--lab" in sys.argv:
        replace_folder("lab", capture())
    for name, case in {**{case.__name__: case for case in host_cases.CASES}, **controller_cases.CASES}.items():
        with tempfile.TemporaryDirectory() as folder, made_up(Path(folder)) as machine:
            files = case(machine)
        replace_folder(name, files)
    (HERE / "names.json").write_text(public_names(source))


if __name__ == "__main__":
    main()
