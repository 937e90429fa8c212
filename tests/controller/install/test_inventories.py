"""Every kind of inventory, with or without Vault, gives the same desired state."""

import json
import shutil

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from inferfleet.controller.base.variables import Variables, read_settings
from inferfleet.controller.settings import engine, patch, serve
from inferfleet.host.base.errors import InputError

KEY = "sk-very-secret"
VARIABLES = {
    "serve_address": "one.invalid",
    "serve_api_key": KEY,
    "serve_takeover": False,
    "serve_watchdog_seconds": 60,
    "serve_deployments": {"chat": {"model": "/m", "port": 8001, "devices": 2, "args": {"enforce-eager": True}}},
    "engine_python": "/usr/bin/python3",
    "driver_version": "580",
    "driver_installer": {"src": "driver.run", "sha256": "a" * 64},
    "driver_reboot": True,
    "patch_bundles": ["mine", "model-head-size"],
    "rollout_allow_downtime": False,
    "rollout_min_ready": 2,
}
INI = f"""
[ini_nodes]
ini driver_version=580 driver_reboot=yes serve_takeover=false serve_watchdog_seconds="'60'"

[ini_nodes:vars]
serve_address=one.invalid
serve_api_key={KEY}
serve_deployments={json.dumps(VARIABLES["serve_deployments"])}
engine_python=/usr/bin/python3
driver_installer={VARIABLES["driver_installer"]}
patch_bundles=mine, model-head-size
rollout_allow_downtime=no
rollout_min_ready=2

[inference:children]
ini_nodes
"""
DUMP = """
- import_playbook: .inferfleet/playbooks/parts/check_inventory.yml
- hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - copy:
        content: "{{ dict(groups.inference | zip(groups.inference | map('extract', hostvars, 'inferfleet_desired'))) }}"
        dest: desired.json
"""


def encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(b"password")).decode()


def inline(text):
    return "!vault |\n" + "".join(f"  {line}\n" for line in encrypted(text).splitlines())


def test_all_kinds_agree_and_find_the_users_files(folder, tmp_path):
    folder.write("bundles/mine/bundle.yml", "description: mine\nsteps: [{remove: vllm/x.py}]\n")
    folder.write("artifacts/driver.run", "")
    folder.write("password", "password\n")
    folder.write("dump.yml", DUMP)
    # Far from the folder, so that only its ansible.cfg leads to bundles/ and artifacts/.
    far = "../far/away/inventory"
    vaulted = {"serve_api_key": "{{ vault_key }}"}
    hosts = {"yaml": None, "whole_file": vaulted, "by_name": vaulted, "inline": None}
    folder.write(
        f"{far}/a.yml", yaml.safe_dump({"inference": {"children": {"g": {"hosts": hosts, "vars": VARIABLES}}}})
    )
    folder.write(f"{far}/host_vars/whole_file.yml", encrypted(f"vault_key: {KEY}\n"))
    folder.write(f"{far}/host_vars/by_name.yml", f"vault_key: {inline(KEY)}")
    folder.write(f"{far}/host_vars/inline.yml", f"serve_api_key: {inline(KEY)}")
    folder.write(f"{far}/b.ini", INI)
    as_text = {name: value if isinstance(value, str) else json.dumps(value) for name, value in VARIABLES.items()}
    found = {"script": VARIABLES, "text": as_text}
    listing = {"inference": {"hosts": list(found)}, "_meta": {"hostvars": found}}
    folder.write(f"{far}/c.sh", f"#!/bin/sh\necho '{json.dumps(listing)}'\n").chmod(0o755)

    run = folder.run("ansible-playbook", "-i", far, "dump.yml", "--vault-password-file=password", "--diff", "-vvv")
    desired = json.loads((folder.path / "desired.json").read_text())
    assert sorted(desired) == sorted([*hosts, "ini", "script", "text"])
    assert desired["yaml"]["serve"]["deployments"]["chat"]["keyed"]
    assert [host for host, state in desired.items() if state != desired["yaml"]] == []
    assert KEY not in run.stdout + run.stderr


def test_a_key_that_cannot_be_decrypted_stops_the_run(folder):
    folder.write("inventory/host_vars/h100-01.example.invalid.yml", f"serve_api_key: {inline(KEY)}")
    output = folder.run("ansible-playbook", "site.yml", "-l", "nvidia_nodes", status=2).stdout
    assert "vault" in output.lower()
    assert "Converge the inference" not in output


def test_variables_beside_site_yml_are_refused_not_ignored(folder):
    folder.write("group_vars/all.yml", f"serve_api_key: {KEY}\n")
    assert "Move it into the inventory" in " ".join(folder.run("ansible-playbook", "site.yml", status=2).stdout.split())
    # Beside an inventory file they are read.
    shutil.copytree(folder.path / "inventory", folder.path, dirs_exist_ok=True)
    folder.run("ansible-playbook", "-i", "hosts.yml", ".inferfleet/playbooks/parts/check_inventory.yml")


def test_text_stands_for_a_list_or_a_mapping():
    assert patch.Settings(bundles="").bundles == []
    assert patch.Settings(bundles='["a,b"]').bundles == ["a,b"]
    assert engine.Settings(platform='{"python": "3.10", "machine": "x86_64", "glibc": "2.35"}').platform.glibc == "2.35"
    assert serve.Settings(api_key='{"a,b"}').api_key == '{"a,b"}'
    with pytest.raises(InputError, match="serve_deployments: this is text, and not JSON"):
        read_settings("serve", serve.Settings, Variables.of({"serve_deployments": "{chat: {model: /m}}"}))


def test_a_deployment_cannot_take_the_unit_of_its_hosts_gateway(folder):
    host = {"one.invalid": {"engine_python": "/usr/bin/python3", "serve_deployments": {"gateway": {"model": "/m"}}}}
    folder.write("both.yml", yaml.safe_dump({"inference": {"hosts": host}, "gateways": {"hosts": {"one.invalid": {}}}}))
    run = folder.run("ansible-playbook", "-i", "both.yml", ".inferfleet/playbooks/parts/check_inventory.yml", status=2)
    assert "is this host's gateway. Rename it." in " ".join(run.stdout.split())
