import os
import shutil
import socket
import subprocess
import sys

from inferfleet.host.base import procfs
from inferfleet.host.serve import drafts, hand_started


def test_a_library_that_was_replaced_under_a_process_is_found(tmp_path, monkeypatch):
    library = tmp_path / "my lib.so.1"
    shutil.copy(next(path for path in procfs.mapped_files([os.getpid()]) if "/libm" in path), library)
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", code, library], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        assert str(library) in procfs.mapped_files([child.pid])
        library.unlink()
        mapped = procfs.mapped_files([child.pid])
    monkeypatch.setattr(procfs, "SCRATCH", (str(tmp_path),))
    assert procfs.deleted_libraries(mapped) == []
    monkeypatch.setattr(procfs, "SCRATCH", ())
    assert procfs.deleted_libraries(mapped) == [str(library)]


def test_listeners_and_clients_of_a_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert procfs.foreign_listeners(port, [os.getpid()]) == []
        assert procfs.foreign_listeners(port, []) == [os.getpid()]
        assert not procfs.sockets(port, procfs.ESTABLISHED)
        with socket.create_connection(("127.0.0.1", port)):
            assert procfs.sockets(port, procfs.ESTABLISHED)


def test_an_old_launch_command_is_drafted_without_its_secrets(tmp_path):
    (tmp_path / "Qwen3").mkdir()
    words = (
        "bin/python3 -m vllm.entrypoints.openai.api_server --model Qwen3 -tp 2 --enforce_eager --port=9000 --seed -1"
    )
    env = {
        "CUDA_VISIBLE_DEVICES": "2,3",
        "VLLM_API_KEY": "k-1",
        "PROXY": "http://a:k-2@p.invalid",
        "TERM": "x",
        "A": "1",
    }
    server = hand_started.Process(1, words.split(), env, str(tmp_path), 0, in_container=False, unit=None)
    assert drafts.draft([server])["variables"] == {
        "engine_python": str(tmp_path / "bin/python3"),
        "serve_deployments": {
            "Qwen3": {
                "model": str(tmp_path / "Qwen3"),
                "port": 9000,
                "devices": [2, 3],
                "api_key": {"vault": "vault_api_key_9000"},
                "args": {"tp": "2", "enforce-eager": True, "seed": "-1", "served-model-name": ["Qwen3"]},
                "env": {"A": "1", "PROXY": {"vault": "vault_proxy"}},
            }
        },
    }


def test_a_server_on_a_low_port_is_drafted_with_the_right_to_take_it(tmp_path):
    argv = ["/usr/bin/python3", "-m", "vllm.entrypoints.openai.api_server", "--model", str(tmp_path), "--port", "80"]
    found = drafts.draft([hand_started.Process(1, argv, {}, "/", 0, False, None)])
    (deployment,) = found["variables"]["serve_deployments"].values()
    assert (deployment["port"], deployment["systemd"]["AmbientCapabilities"]) == (80, "CAP_NET_BIND_SERVICE")
