"""From first contact to a rollback. The tests run in order."""

import json
import re

import httpx
import yaml
from lab.containers import Lab
from lab.fleet import Playbook

SERVERS = ("bullseye", "trixie", "python36", "no-python")
WITHOUT_PYTHON = ("python36", "no-python")
WITHOUT_PIPELINING = ("bullseye", "no-python")
QUESTION = {"model": "tiny", "prompt": "Hello", "max_tokens": 4}


def files(fleet):
    listing = (
        "find /opt /etc /usr/bin /usr/local /var/lib /var/cache /var/tmp -xdev -name systemd -prune -o -print | sort"
    )
    return {(host, path) for host in SERVERS for path in fleet.shell(host, listing).splitlines()}


def starts(fleet):
    return {host: fleet.invocation(host, "tiny") for host in SERVERS}


def has_patch(fleet):
    script = "grep -lsr 'systems test' /opt/inferfleet/engines --include=answer.py || true"
    return {host for host in SERVERS if fleet.shell(host, script)}


def test_first_contact_needs_only_addresses_and_changes_nothing(fleet, tmp_path):
    addresses = tmp_path / "addresses.yml"
    lab = yaml.safe_load((fleet.inventory / "lab.yml").read_text())["lab_hosts"]["vars"]
    shared = {
        name: value
        for name, value in lab.items()
        if name.startswith("ansible_") or name in ("lab_project", "lab_build")
    }
    archives = json.loads(Lab(fleet.inventory).record.read_text())["files"]
    shared["host_python_archives"] = {"3.12": archives["python-3.12"]}
    hosts = {host: {"ansible_port": fleet.hosts[host]["ports"]["22"]} for host in SERVERS}
    addresses.write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    before = files(fleet)
    command = [
        "ansible-playbook",
        "-i",
        str(addresses),
        "playbooks/inspect.yml",
        f"-einspect_file={tmp_path}/found.json",
    ]
    run = Playbook(command, tmp_path).wait(succeeds=True)
    assert files(fleet) ^ before == set()
    assert "python36: debian 11 x86_64" in run.text
    found = json.loads((tmp_path / "found.json").read_text())["hosts"]
    assert found["python36"]["python"].startswith("3.6.")
    assert found["no-python"]["python"].startswith("none")
    assert " 3.9." in found["bullseye"]["python"]
    assert [host["obstacles"] for host in found.values()] == [
        ["The host is in neither the group inference nor gateways."]
    ] * 4


def test_a_dry_run_and_a_refusal_leave_no_python_behind(fleet):
    fleet.succeeds("site.yml", "--tags", "gateway")
    before = files(fleet)
    assert fleet.succeeds("site.yml", "--check", "--diff", "-l", "python36").changed == {"python36"}
    assert "PCI shows no such card" in fleet.fails("site.yml", "-l", "no-python", accelerator_vendor="nvidia").text
    wrong = {"3.12": "{{ lab_files['python-3.10'] }}"}
    assert "holds Python 3.10, not 3.12" in fleet.fails("site.yml", "-l", "no-python", host_python_archives=wrong).text
    assert [fleet.shell(host, "ls -A /opt") for host in WITHOUT_PYTHON] == ["lab", "lab"]
    assert {path for host, path in files(fleet) ^ before if host == "python36"} == set()


def test_a_sudo_that_requires_a_terminal_is_named(fleet):
    """The hosts keep it, so the later tests run without pipelining there."""
    for host in WITHOUT_PIPELINING:
        fleet.shell(host, "echo 'Defaults requiretty' >/etc/sudoers.d/terminal")
    run = fleet.fails("site.yml", "-l", ",".join(WITHOUT_PIPELINING), ansible_pipelining=True)
    assert run.failed == set(WITHOUT_PIPELINING)
    for host in WITHOUT_PIPELINING:
        assert re.search(rf"fatal: \[{host}\]((?!fatal:).)*Set `ansible_pipelining: false`", run.text)


def test_install_answers_and_a_second_run_changes_nothing(fleet):
    fleet.succeeds("site.yml")
    assert fleet.succeeds("site.yml").changed == set()
    for url in (fleet.url("python36", 8000), fleet.url("trixie", 8080)):
        assert httpx.post(f"{url}/v1/completions", json=QUESTION).json()["choices"][0]["text"]
    server = "readlink /proc/$(systemctl show --value -p MainPID inferfleet-tiny)/exe"
    assert fleet.shell("python36", server).endswith("/bin/python3.10")
    assert fleet.shell("python36", "python3 -V").startswith("Python 3.6.")
    assert fleet.shell("no-python", "command -v python3 || true") == ""
    for host in WITHOUT_PYTHON:
        fleet.shell(host, "systemctl start inferfleet_watchdog.service")


def test_upgrade_and_rollback(fleet):
    bundle = fleet.bundle(
        "note", {"replace": "vllm/answer.py", "old": "def answer(", "new": "# systems test\ndef answer("}
    )
    assert set(fleet.succeeds("playbooks/upgrade.yml", patch_bundles=[bundle]).states.values()) == {"updated"}
    assert has_patch(fleet) == set(SERVERS)
    assert set(fleet.succeeds("playbooks/rollback.yml").states.values()) == {"undone"}
    assert has_patch(fleet) == set()


def test_a_lost_or_damaged_python_is_found_and_mended_without_a_restart(fleet):
    before = starts(fleet)
    fleet.shell("python36", "rm /opt/inferfleet/python/lib/python3.12/wave.py")
    fleet.shell("no-python", "rm /opt/inferfleet/python")
    # On systemd 255 and later, this marks every unit as changed.
    fleet.shell("trixie", "systemctl enable --no-reload fstrim.timer")
    run = fleet.fails("playbooks/verify.yml")
    assert run.failed == set(WITHOUT_PYTHON)
    assert "wave.py: is missing" in run.text
    fleet.succeeds("site.yml")
    fleet.succeeds("playbooks/verify.yml")
    assert starts(fleet) == before


def test_debian_11_is_refused_as_a_gateway_before_haproxy_is_installed(fleet, tmp_path):
    (tmp_path / "more.yml").write_text(json.dumps({"gateways": {"hosts": {"old-gateway": None}}}))
    run = fleet.fails("site.yml", "-i", str(tmp_path / "more.yml"), "-l", "old-gateway")
    assert "debian 11 has haproxy 2.2." in run.text
    assert fleet.shell("old-gateway", "command -v haproxy || true") == ""
