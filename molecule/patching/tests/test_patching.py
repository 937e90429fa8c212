"""Patching through site.yml and systemd. The tests run in order, on hosts that have converged."""

import json
import shutil

import httpx
import pytest
from lab.calls import remote_calls
from lab.system import BUILD
from patching import full_shape

SITE = "/usr/local/lib/python3.11/dist-packages"
VENDOR = "/opt/vendor/lib64"
HOSTS = ["current", "oldest"]


def answer(fleet, host):
    request = {"model": "tiny", "messages": [{"role": "user", "content": "Which kernels?"}]}
    with httpx.Client(trust_env=False) as client:
        reply = client.post(f"{fleet.url(host, 8000)}/v1/chat/completions", json=request).raise_for_status()
    return reply.json()["choices"][0]["message"]["content"]


def wait_for_server(fleet, host):
    probe = "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"
    fleet.shell(host, f"""timeout 60 bash -c 'until python3 -c "$0" 2>/dev/null; do sleep 0.3; done' "{probe}" """)


@pytest.mark.parametrize("host", HOSTS)
def test_every_install_is_patched_and_a_client_sees_it(fleet, host):
    assert answer(fleet, host) == "Build 1 of the { kernels }."
    for site in (SITE, VENDOR):
        edited = f"{site}/vllm/worker/model_runner.py {site}/vllm/scalar_type.py"
        assert fleet.shell(host, f"grep -h EDITS {edited}").split("\n")[:2] == [
            "EDITS = ['both', 'find_spec', ]",
            "EDITS = ['path', ]",
        ]
    configuration = "/usr/lib/python3/dist-packages/transformers/models/example/configuration_example.py"
    assert "['import', ]" in fleet.shell(host, f"cat {configuration}")


def test_an_unchanged_run_makes_one_remote_call_besides_finding_python(fleet):
    run = fleet.succeeds("site.yml", "-vvv")
    calls = remote_calls(run.output)
    assert not run.changed
    # Only `oldest` names its interpreter.
    assert {host: calls[fleet.hosts[host]["ports"]["22"]] for host in HOSTS} == {"current": 2, "oldest": 1}


def test_capture_needs_only_python_3_8(fleet):
    tool = "/opt/lab/python38/bin/python3.8 -I -S /opt/inferfleet/tools/inferfleet.pyz"
    result = json.loads(fleet.shell("oldest", f"{tool} capture /root/captured --python /usr/bin/python3 --json"))
    assert {"library": "files/vllm/kernel_00.so", "to": "vllm/kernel_00.so"} in result["steps"]


def test_the_guard_repairs_drift_at_the_start(fleet):
    fleet.shell("oldest", f"echo 'raise SystemExit' > {SITE}/vllm/answer.py; rm {SITE}/vllm/kernel_11.so")
    fleet.shell("oldest", "systemctl restart inferfleet-tiny")
    wait_for_server(fleet, "oldest")
    assert answer(fleet, "oldest") == "Build 1 of the { kernels }."
    assert "raise SystemExit" in fleet.shell("oldest", "cat /var/lib/inferfleet/patch/displaced/*-answer.py")


def test_a_failing_script_is_refused_while_the_old_release_serves(fleet):
    bundle = fleet.bundle("failing", {"script": "fail.sh"})
    (fleet.scratch / "failing/fail.sh").write_text(f"rm {SITE}/vllm/__init__.py\necho anchor not found\nexit 3\n")
    before = fleet.invocation("oldest", "tiny")
    assert "anchor not found" in fleet.fails("site.yml", "-l", "oldest", patch_bundles=[bundle]).text
    assert fleet.invocation("oldest", "tiny") == before
    fleet.shell("oldest", f"test -f {SITE}/vllm/__init__.py -a -f {SITE}/vllm/kernel_00.so")


def test_an_upgrade_underneath_stops_the_start_until_the_next_run(fleet):
    fleet.shell(
        "current",
        f"""cd {SITE}
        sed -i 's/corex.3.2.3/corex.3.2.4/' vllm-*.dist-info/METADATA
        touch vllm-*.dist-info/RECORD
        echo '# upgraded' | tee vllm/answer.py >> vllm/options.py
        ! systemctl restart inferfleet-tiny""",
    )
    assert "has been upgraded" in fleet.shell("current", "journalctl -u inferfleet-tiny")

    rebuilt = shutil.copytree(BUILD / "patching/full-shape", fleet.scratch / "rebuilt")
    bundles = [str(full_shape.build(rebuilt, "/opt/vendor/lib/vllm", number=2)), "answer"]
    run = fleet.succeeds("site.yml", "-l", "current", "--diff", patch_bundles=bundles)
    assert "vllm/options.py (edited)" in run.text
    assert "-# upgraded +import example_engine" in run.text
    assert answer(fleet, "current") == "Build 2 of the { kernels }."


def test_removal_restores_the_originals_of_the_version_now_installed(fleet):
    fleet.succeeds("playbooks/remove.yml", "-l", "current")
    assert fleet.shell("current", f"cat {SITE}/vllm/answer.py").strip() == "# upgraded"
    unrecorded = f"""
import base64, csv, hashlib, pathlib
site = pathlib.Path("{VENDOR}")
rows = {{name: digest for name, digest, _ in csv.reader(next(site.glob("*-info/RECORD")).open())}}
for path in site.rglob("*"):
    name = str(path.relative_to(site))
    if path.is_file() and path.suffix != ".pyc" and path.name != "RECORD":
        digest = base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode().rstrip("=")
        if rows.pop(name, None) != "sha256=" + digest:
            print(name)
print(*(name for name, digest in rows.items() if digest))
"""
    assert fleet.shell("current", f"python3 - <<'END'{unrecorded}END").strip() == ""
