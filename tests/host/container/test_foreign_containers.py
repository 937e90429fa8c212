"""Drafts from a hand-started container, whose files are a folder here."""

import base64
import os
import subprocess
from types import SimpleNamespace

import pytest

from inferfleet.host.base import procfs
from inferfleet.host.serve import container_edits, drafts, foreign_container
from inferfleet.host.serve.hand_started import Process

SITE = "usr/lib/python3/dist-packages"


@pytest.fixture
def container(tmp_path, monkeypatch):
    monkeypatch.setattr(procfs, "PROC", tmp_path)
    changed = []
    image = {"Id": "sha256:abc", "Config": {"Env": ["PATH=/usr/bin"]}}
    runtime = SimpleNamespace(program="docker", ask=lambda *_, **__: "\n".join(changed), inspect=lambda *_: image)
    facts = {
        **{"Id": "1", "Name": "/mine", "Image": "sha256:abc", "State": {"Pid": 7}, "Config": {"Image": "vendor:1"}},
        "HostConfig": {"NetworkMode": "bridge", "Privileged": False, "AutoRemove": False},
        "NetworkSettings": {"Ports": {"8000/tcp": [{"HostPort": "9000"}, {"HostPort": "9000"}]}},
        "Mounts": [{"Source": str(tmp_path / "models"), "Destination": "/data"}],
    }
    made = foreign_container.Container(runtime, facts)
    monkeypatch.setattr(foreign_container, "of", lambda _: made)

    def write(name, text="", kind="C"):
        path = tmp_path / "7/root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind != "D":
            path.write_text(text)
        changed.extend([f"{kind} /{name}", f"C /{name.rpartition('/')[0]}"] if kind else [])

    return SimpleNamespace(it=made, write=write, root=tmp_path / "7/root")


def test_the_draft_has_the_hosts_paths_and_port(container, tmp_path):
    (tmp_path / "models/qwen").mkdir(parents=True)
    argv = ["/opt/venv/bin/python", "/opt/venv/bin/vllm", "serve", "/data/qwen", "--chat-template=/data/t.jinja"]
    env = {"PATH": "/usr/bin", "MINE": "1", "CUDA_VISIBLE_DEVICES": "0"}
    draft = drafts.draft([Process(8, argv, env, "/", 0, in_container=True, unit=None)])
    args = {"chat-template": f"{tmp_path}/models/t.jinja", "served-model-name": ["/data/qwen"]}
    deployment = {"model": f"{tmp_path}/models/qwen", "port": 9000, "args": args, "env": {"MINE": "1"}}
    engine = {"engine_image": "vendor:1", "engine_runtime": "docker", "engine_python": "/opt/venv/bin/python"}
    assert draft["variables"] == {**engine, "serve_deployments": {"qwen": deployment}}
    assert "Check the deployment's `devices`" in draft["warnings"][0]


def test_edits_become_steps_and_what_is_left_out_is_named(container):
    container.write("corex-3/python/vllm/attention.py", "served")
    container.write(f"{SITE}/vllm/attention.py", "unused")
    container.write(f"{SITE}/vllm/fused.so", kind="A")
    container.write(f"{SITE}/vllm/old.py", kind="D")
    container.write(f"{SITE}/vllm/__pycache__/attention.pyc", kind="A")
    container.write("work/vllm_ascend/__init__.py", kind=None)
    container.write("work/vllm_ascend/ops.py")
    container.write(f"{SITE}/six-1.dist-info/RECORD", "six.py,,\n", "A")
    container.write(f"{SITE}/six.py", kind="A")
    container.write("usr/lib/libixml.so")
    container.write("root/.bash_history")
    (container.root / "corex").symlink_to("/corex-3")
    notes = []
    edits = container_edits.capture(container.it, "/corex/python", notes, ["vllm", "--model=/data/qwen"])
    assert edits["steps"] == [
        {"copy": "files/vllm/attention.py", "to": "vllm/attention.py"},
        {"library": "files/vllm/fused.so", "to": "vllm/fused.so"},
        {"remove": "vllm/old.py"},
        {"copy": "files/vllm_ascend/ops.py", "to": "vllm_ascend/ops.py"},
    ]
    assert base64.b64decode(edits["files"]["files/vllm/attention.py"]) == b"served"
    assert [note.partition(". To keep")[0] for note in notes] == [
        "packages were changed in mine (six-1)",
        "1 changes in mine are not captured: /usr/lib/libixml.so",
    ]


def test_a_container_that_could_not_be_put_back_is_no_takeover(container):
    assert container.it.obstacle is None
    container.it.facts["HostConfig"]["AutoRemove"] = True
    assert "--rm" in container.it.obstacle


def test_a_container_of_a_unit_is_no_takeover(container, tmp_path):
    (tmp_path / "9").mkdir()
    (tmp_path / "9/cmdline").write_text("/usr/bin/docker\0start\0-a\0mine\0")
    (tmp_path / "9/cgroup").write_text("0::/system.slice/ssh.service\n")
    assert container.it.obstacle is None
    (tmp_path / "9/cgroup").write_text("0::/system.slice/vllm.service\n")
    assert container.it.obstacle == "vllm.service would start it again"


def test_a_mounted_patch_is_captured_and_another_mount_is_named(container):
    container.write(f"{SITE}/vllm/fixed.py", "mounted", kind=None)
    inner = [f"/{SITE}/vllm/fixed.py", "/plugins", "/dev/shm"]
    container.it.facts["Mounts"] += [{"Source": "/srv/x", "Destination": path} for path in inner]
    notes = []
    edits = container_edits.capture(container.it, "", notes, ["vllm", "/data/qwen"])
    assert base64.b64decode(edits["files"]["files/vllm/fixed.py"]) == b"mounted"
    assert [note.partition(". If")[0] for note in notes] == ["the draft lacks the mount /srv/x:/plugins of mine"]


@pytest.mark.parametrize(
    ("addresses", "host"), [(["0.0.0.0", "::"], None), (["127.0.0.1"], "127.0.0.1"), ([], "127.0.0.1")]
)
def test_the_draft_opens_the_server_to_no_more_clients(container, addresses, host):
    container.it.facts["NetworkSettings"]["Ports"]["8000/tcp"] = [{"HostIp": one, "HostPort": "1"} for one in addresses]
    draft = drafts.draft([Process(8, ["/bin/vllm", "serve", "/data/qwen"], {}, "/", 0, in_container=True, unit=None)])
    assert draft["variables"]["serve_deployments"]["qwen"].get("host") == host


@pytest.mark.parametrize("was_typed", [False, True])
def test_a_server_that_exec_left_behind_is_typed_again(was_typed):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=was_typed) as server:
        assert foreign_container.is_started_by(os.getpid(), server.pid) is not was_typed
