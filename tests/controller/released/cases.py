"""What the controller compiles, renders and caches. Each case returns the files of its folder in tests/golden."""

import json
import struct
import subprocess
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import yaml
from host.patching.kit import install, wheel_of, write
from host.released.machine import as_json, golden

from inferfleet.controller import project, units
from inferfleet.controller.desired import RELEASE_SETTINGS, desired_state
from inferfleet.controller.settings import serve
from inferfleet.controller.settings.base import Context
from inferfleet.controller.supply import cache, engines, hubs, models, sources
from inferfleet.controller.supply.wheels import Resolver
from inferfleet.controller.variables import Variables, read_settings
from inferfleet.host.files import CHUNK
from inferfleet.host.patch import resolution
from inferfleet.host.serve import plan, span
from inferfleet.host.serve.release import Release

INVENTORIES = yaml.safe_load(Path(__file__).with_name("inventories.yml").read_bytes())
EVERY_STEP = {
    "description": "One step of each kind",
    "requires": {"packages": {"vllm": ">=0.6,<0.7"}, "build": "corex", "vendor": "nvidia"},
    "folders": ["/opt/kernels"],
    "steps": [
        {"copy": "new.py", "to": "vllm/"},
        {"copy": "patches/ops.py", "to": "vllm/ops.py", "from_package": "vllm-plugin"},
        {"library": "fast.so", "to": "/opt/kernels", "required": True, "python": "3.11"},
        {"replace": "vllm/config.py", "old": "LIMIT = 1", "new": "LIMIT = 2"},
        {"remove": "vllm/unused.py"},
        {"diff": "fix.diff"},
        {"script": "edit.sh"},
        {"head_sizes": [80, 256]},
        {"head_sizes": "model"},
        {"redirect": "vllm.attention", "to": "vllm.new"},
    ],
    "checks": [
        {"imports": "vllm.new"},
        {"resolves": "vllm.attention", "to": "vllm.new", "every_form": True},
        {"platform": "CudaPlatform"},
    ],
}
# The least that passes for an x86-64 shared library: a header, and an empty dynamic segment.
LIBRARY = (
    struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 0, 0, 64, 56, 1, 64, 0, 0)
    + struct.pack("<IIQQQQQQ", 2, 6, 120, 120, 120, 0, 0, 8)
    + bytes(16)
)
FILES = {
    "driver.run": "installer",
    "requirements.txt": "numpy==2.1.0  # pinned\nuvloop; python_version < '3.13'\n",
    "model/config.json": "{}",
    "model/model.safetensors": "weights",
    "bundles/every-step/bundle.yml": yaml.safe_dump(EVERY_STEP),
    "bundles/every-step/new.py": "NEW = True\n",
    "bundles/every-step/edit.sh": "true\r\n",
    "bundles/every-step/fast.so": LIBRARY,
    "bundles/every-step/fix.diff": "--- a/vllm/a.py\n+++ b/vllm/a.py\n@@ -1 +1 @@\n-A = 1\n+A = 2\n",
}
NO_CARDS = {"cards": [], "env": {}, "visible_devices": [], "interface_variables": []}
FOUR_CARDS = {
    "cards": [{"index": index} for index in range(4)],
    "env": {"PATH": "/opt/vendor/bin", "LD_LIBRARY_PATH": "/opt/vendor/lib64", "PYTHONPATH": "/opt/vendor/site"},
    "visible_devices": ["CUDA_VISIBLE_DEVICES"],
    "interface_variables": ["VENDOR_SOCKET_IFNAME"],
}
HUB_MODEL = {"provider": "huggingface", "hub": "org/small", "revision": "main", "include": [], "endpoint": None}
RESOLVER = Resolver("engine_packages[0]", {"python": "3.11", "machine": "x86_64", "glibc": "2.36"}, {})
WHEEL = "plugin-1.0-py3-none-any.whl"


def variables(name, host="node1", **more):
    return Variables.of({**INVENTORIES[name], "inventory_hostname": host, **more})


def desired(machine, name):
    write(machine.top, FILES)
    site = install(machine.top / "site").parent
    (machine.top / "wheels").mkdir()
    wheel = wheel_of(site, machine.top / "wheels/vllm-0.6.3-py3-none-any.whl")
    # A zip file's bytes depend on the clock and on the order of a folder's entries.
    checksum = cache.checksum
    machine.patch.setattr(cache, "checksum", lambda path: "f" * 64 if path == wheel else checksum(path))
    other = variables(name, "node2", serve_span_address="192.0.2.2")
    return desired_state(variables(name), Context((machine.top,)), {}, lambda _: other)


def compiled(name, machine):
    state = desired(machine, name)
    # The fingerprint covers inferfleet's own code.
    del state["identity"]["fingerprint"]
    files = {f"{section}.json": state[section] for section in (*RELEASE_SETTINGS, "identity", "fleet")}
    files["recipe.json"] = engines.recipe(state["engine"]["steps"])
    return {file: machine.portable(as_json(value)) for file, value in files.items()}


def rendered(name, machine):
    state = json.loads(machine.portable(json.dumps(desired(machine, name))))
    package = write(machine.top / "vllm", {"entrypoints/cli/main.py": "", "engine/arg_utils.py": "--nnodes"})
    found = SimpleNamespace(origins={"vllm": package, "ray": package})
    machine.patch.setattr(resolution, "describe", lambda *_: found)
    machine.patch.setattr(span, "find_network", lambda group: span.Network(group["addresses"], "eth0"))
    driver = NO_CARDS if name == "defaults" else FOUR_CARDS
    engine = {"python": state["engine"]["python"], "pythonpath": [], "env": {}, "present": True}
    if name == "installers":
        engine |= {"pythonpath": ["/opt/engine/site"], "env": {"VENDOR_HOME": "/opt/engine"}}
    planned = plan.plan(
        state["serve"], driver, engine, {key: f"/models/{key}" for key in state["serve"]["deployments"]}
    )
    secrets = read_settings("serve", serve.Settings, variables(name)).secrets()
    files = units.release_files(planned, secrets, project.ROOT / "roles/serve/templates")
    fields = {key: value for key, value in golden("lab/release-adopted.json").items() if key not in ("id", "format")}
    fields |= {"deployments": planned["deployments"], "files": files, "secrets": secrets}
    summary = {
        "release": Release.new(fields).id,
        "files": {path: {"mode": oct(file["mode"]), "used_by": file["used_by"]} for path, file in files.items()},
        "starts": {key: {"command": one["command"], "env": one["env"]} for key, one in planned["deployments"].items()},
    }
    return {"plan.json": as_json(summary), **{f"{Path(path).name}.txt": file["text"] for path, file in files.items()}}


def large_file(machine, fill=b"a"):
    return write(machine.top, {"large": fill * (CHUNK + 1)}) / "large"


def cache_notes(machine):
    """One note of each kind, named as its folder and file in the cache."""
    listing = {"revision": "c" * 40, "files": {"config.json": {"sha256": "e" * 64, "size": 2}}}
    machine.patch.setattr(hubs.HuggingFace, "listing", lambda *_: listing)
    models.model_of(HUB_MODEL)
    machine.patch.setattr(Resolver, "download", lambda _, arguments, folder: write(folder, {WHEEL: "a wheel"}))
    RESOLVER.lock(["plugin==1.0"], [], [], True)
    with machine.patch.context() as patch:
        patch.setattr(subprocess, "run", lambda *_, **__: None)
        source = sources.archive("https://git.invalid/plugin.git", "d" * 40, "engine_packages[1]")
    # An archive holds the time at which it was made.
    machine.aliases[source["sha256"]] = "f" * 64
    machine.hash_portably()
    large = large_file(machine)
    machine.patch.setattr(time, "time_ns", lambda: large.stat().st_ctime_ns + 60 * 10**9)
    cache.checksum(large)
    notes = (path for path in cache.root().glob("*/*") if path.parent.name not in ("files", "tmp"))
    return {f"{path.parent.name}-{path.name}": machine.read(path) for path in notes}


CASES = {
    "cache_notes": cache_notes,
    **{f"desired/{name}": partial(compiled, name) for name in INVENTORIES},
    **{f"units/{name}": partial(rendered, name) for name in INVENTORIES},
}
