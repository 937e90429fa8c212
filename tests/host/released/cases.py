"""What a host writes. Each case returns the files of its folder in tests/golden, by name."""

import dataclasses
import hashlib
import os
import pwd
import socket
import sys
import time
import venv
from pathlib import Path
from unittest import mock

from host.patching.kit import Host, install, write
from host.released.machine import INVOCATION, as_json, golden

from inferfleet.host import artifacts, layout, survey
from inferfleet.host.driver import state as driver_state
from inferfleet.host.driver import units as driver_units
from inferfleet.host.engine import folders
from inferfleet.host.engine import release as engines
from inferfleet.host.errors import Finding
from inferfleet.host.gateway import live, program, registry, setup
from inferfleet.host.gateway.control import Control
from inferfleet.host.model import adopted, managed
from inferfleet.host.patch import operations, redirect
from inferfleet.host.patch import state as patch_state
from inferfleet.host.patch.request import Request
from inferfleet.host.rollout import leases
from inferfleet.host.serve import logs, metrics, paths, probes, stamps, switch, systemd, unit_files, watchdog
from inferfleet.host.serve.client import Client
from inferfleet.host.serve.state import HostState

USER = pwd.getpwuid(os.geteuid()).pw_name
RUN = {"owner": "ops@controller", "lease_seconds": 600}
ROLLOUT = "20270115T080000Z"
REPLICAS = [{"host": host, "deployment": "tiny", "models": ["tiny"], "ready": True} for host in ("a", "b")]
WANTED = {"deployments": ["tiny"], "minimums": {"tiny": "50%"}, "allow_downtime": False, "replicas": REPLICAS}
INSTALLER = artifacts.Item(hashlib.sha256(b"installer").hexdigest(), "driver.run")
ENGINE_FILES = {"pyvenv.cfg": "home = /usr/bin\n", "lib/vllm.py": "LIMIT = 1\n"}
GATEWAY = setup.Request("127.0.0.1", 8080, "defaults\n", "-- routes\n", keyed=True, api_key="golden-key")
# It accepts every configuration.
HAPROXY = "/bin/true"
SCRIPT = """\
import os, vllm
with open(os.path.dirname(vllm.__file__) + "/ops/attention.py", "a") as source:
    source.write("SIZES.append(256)\\n")
print("edited")
"""


def serving(machine):
    release = machine.keep_release("adopted")
    HostState(current=release.id, installed=release.id, revision=2).save()
    return release


def patching(machine):
    """A host with one install, and a request that replaces, adds, removes and runs a script."""
    machine.hash_portably()
    machine.aliases[sys.executable] = "/service/bin/python"
    host = Host(machine.top, layout.PATCH_STATE)
    site = str(host.first.parent)
    host.services = [{"python": sys.executable, "env": {"PYTHONPATH": site}, "cwd": "/", "user": None}]
    script = {"kind": "script", "label": "script", "script": "edit.py", "packages": ["vllm"], "from_package": None}
    request = host.request(
        host.replace("vllm/config.py", "LIMIT = 1", "LIMIT = 2"),
        host.copy("vllm/extra/new.py", "NEW = True\n"),
        host.remove("vllm/ops/__init__.py"),
        {**script, "timeout": 60},
    )
    request["bundles"][0]["files"] = host.copy("edit.py", SCRIPT)["files"]
    return host, {**request, "search": [site]}


def started(machine):
    """A serving host with patched files, whose units are on the disk as its release has them."""
    host, request = patching(machine)
    del request["bundles"][0]["steps"][2:]
    host.call(operations.switch, request)
    del machine.aliases[sys.executable]
    release = serving(machine)
    machine.patch.setattr(unit_files, "text_on_disk", lambda path: release.files[str(path)]["text"])
    return release


def watched(machine, probe=lambda *_: None, now=100.0):
    """One round of the watchdog, without a request to any server."""
    with mock.patch.object(probes, "run_probe", probe), mock.patch.object(Client, "tokens_done", return_value=42.0):
        machine.patch.setattr(time, "monotonic", lambda: now)
        return watchdog.patrol()


def exporting(machine):
    serving(machine)
    machine.patch.setattr(paths, "WATCHDOG_SERVICE", write(machine.top, {"watchdog": ""}) / "watchdog")
    machine.patch.setattr(os, "nice", lambda _: 0)


def configured(machine):
    machine.patch.setattr(socket, "create_server", mock.Mock())
    control = Control(machine.state / "gateway", machine.top / "inferfleet-gateway")
    setup.configure(control, HAPROXY, GATEWAY)
    return control


def host_state(machine):
    release = machine.keep_release("adopted")
    HostState(
        current=release.id,
        previous="b" * 16,
        installed=release.id,
        files=sorted(release.files),
        tool="c" * 64,
        unproved=["tiny"],
        revision=4,
        landing={"rollout": "20270114T080000Z", "stops": ["tiny"]},
        overtaken=["20270113T080000Z"],
        rollouts=["20270113T080000Z", "20270114T080000Z"],
        undone={"d" * 64: "20270112T080000Z"},
    ).save()
    switch.perform("begin", RUN, {"deployments": [], "revision": 4, "release": None, "rollout": ROLLOUT}, check=False)
    return {"host.json": machine.read(machine.state / "host.json")}


def start_stamp(machine):
    stamps.record_start(started(machine), "tiny", INVOCATION)
    return {"tiny.json": machine.read(stamps.FOLDER / "tiny.json")}


def watchdog_note(machine):
    serving(machine)
    watched(machine)
    return {"tiny.json": machine.read(watchdog.FOLDER / "tiny.json")}


def metrics_note(machine):
    exporting(machine)
    machine.patch.setattr(survey, "disk_findings", lambda *_: [Finding("unit", "a unit", "was edited")])
    metrics.export(machine.top / "textfile", {}, 600)
    return {"metrics.json": machine.read(metrics.RECORD)}


def kept_failure(machine):
    serving(machine)
    failed = machine.keep_release("built")
    logs.keep_failure(failed, systemd.Unit("inferfleet-tiny.service", {}), "did not start.", "ImportError: no kernel")
    return {"failure.json": machine.read(logs.FOLDER / f"{failed.id}.json")}


def lease(machine):
    leases.claim("a", RUN, WANTED, (), check=False)
    return {"leases.json": machine.read(leases.PATH)}


def driver(machine):
    with driver_state.State.changing() as state:
        state.components["driver"] = {"source": INSTALLER.sha256, "version": "580.95.05"}
        state.held, state.switching = ["nvidia-open"], True
    unit = driver_units.boot_unit_text(["nvidia-persistenced.service"], ["modprobe nvidia", "nvidia-smi -L"])
    return {"driver.json": machine.read(driver_state.PATH), driver_units.BOOT_UNIT: unit}


def engine_seal(machine):
    root = write(machine.top / "engine", ENGINE_FILES)
    folders.seal(root, {"packages": [INSTALLER.sha256], "build": "0123456789abcdef"})
    return {"seal.json": machine.read(root / ".inferfleet.json")}


def engine_keys(machine):
    """The folders that a build would take, and the stamp of an adopted engine."""
    version = "{}.{}".format(*sys.version_info)
    # The engine's interpreter is a script, so that its real path and size are the same everywhere.
    venv.create(machine.top / "base", symlinks=True)
    wrapper = write(machine.top, {"base/wrapper": '#!/bin/sh\nexec "${0%/*}/bin/python" "$@"\n'}) / "base/wrapper"
    wrapper.chmod(0o755)
    install(machine.top / f"base/lib/python{version}/site-packages")
    machine.aliases.update({f'"{version}"': '"3.N"', f"/python{version}/": "/python3.N/"})
    machine.hash_portably()

    def converge(adopt, recipe):
        request = engines.Request(str(wrapper), adopt, recipe, {}, [], USER, False)
        return engines.converge(request, None, check_mode=True)["release"]

    keys = {
        "venv": converge(False, "e" * 64)["root"],
        "ahead of an adopted engine": converge(True, "e" * 64)["root"],
        "stamp": converge(True, None)["record"]["stamp"],
    }
    return {"keys.json": machine.portable(as_json(keys))}


def model_stamps(machine):
    machine.hash_portably()
    folder = write(machine.top / "model", {"config.json": "{}", "README.md": "not watched"})
    manifest = {"config.json": {"sha256": hashlib.sha256(b"{}").hexdigest(), "size": 2}}
    found = {
        "adopted": adopted.describe(folder)["stamp"],
        "delivered": managed.describe(folder, manifest)["stamp"],
        "delivered to": str(managed.folder_for("tiny", manifest)),
    }
    return {"stamps.json": as_json(found)}


def artifact_seal(machine):
    store = artifacts.Store(machine.top / "artifacts")
    folder = write(store.path(INSTALLER).parent, {INSTALLER.name: "installer"})
    store.seal(INSTALLER)
    (seal,) = folder.glob(".*")
    return {seal.name[1:]: machine.read(seal)}


def patch_records(machine):
    host, request = patching(machine)
    files, save = {}, patch_state.State.save

    def note_the_journal(state, folder):
        files["journal.json"] = machine.read(folder / "journal.json")
        save(state, folder)

    host.call(operations.stage, request)
    files["staged.json"] = machine.read(host.state / "staged.json")
    machine.patch.setattr(patch_state.State, "save", note_the_journal)
    host.call(operations.switch, request)
    effects = {f"effect-{path.name}.json": machine.read(path) for path in host.state.glob("effects/*")}
    return {**files, **effects, "state.json": machine.read(host.state / "state.json")}


def patch_requests(machine):
    requests = {host: golden(f"lab/release-{host}.json")["patch_request"] for host in ("adopted", "built")}
    requests["defaults"] = {"bundles": []}
    requests["with verdicts"] = {"bundles": [], "verdicts": {"0.6.3 <0.7": True}}
    return {"digests.json": as_json({name: Request(**request).digest for name, request in requests.items()})}


def redirect_stub(machine):
    files = redirect.edits({"vllm.config": "site_config"}, {"vllm/config.py": b"LIMIT = 1\n"}.get)
    return {f"{Path(name).name}.txt": content.decode() for name, content in files.items()}


def gateway(machine):
    # Only root's configuration names a user for HAProxy.
    machine.patch.setattr(os, "geteuid", lambda: 0)
    control = configured(machine)
    entry = registry.make_entry("a", "192.0.2.1", {"tiny": {"port": 8000, "models": ["tiny", "org/alias"]}})
    new = registry.Registry().with_entries({"a": entry}).with_drain("a", ["tiny"], RUN["owner"])
    live.converge(control, {"haproxy": HAPROXY, "files": GATEWAY.files()}, registry.Registry(), new, check=False)
    machine.patch.setattr(sys, "executable", "/usr/bin/python3")
    program.install_unit(dataclasses.replace(control, sockets=Path("/run/inferfleet-gateway")), HAPROXY, check=False)
    files = [control.folder / "setup.json", control.folder / "registry.json", program.UNITS / live.UNIT]
    # A change in this one reloads HAProxy.
    files.append(control.folder / "current/haproxy.cfg")
    return {path.name: machine.read(path) for path in files}


CASES = [
    artifact_seal,
    driver,
    engine_keys,
    engine_seal,
    gateway,
    host_state,
    kept_failure,
    lease,
    metrics_note,
    model_stamps,
    patch_records,
    patch_requests,
    redirect_stub,
    start_stamp,
    watchdog_note,
]
