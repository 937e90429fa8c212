"""One fleet folder, made on one controller and cloned to another. The tests run in order.

The first has the wheel and ansible-core 2.19. The second has the git URL and the newest ansible-core.
"""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import httpx
import pytest
import yaml
from lab import catalog, pythons
from lab.containers import KEY as SSH_KEY
from lab.fleet import Playbook
from lab.system import PROJECT, run

NEWEST_PYTHON = "3.14"
KEY = "sk-only-in-the-vault"
GIT = ("git", "-c", "user.name=lab", "-c", "user.email=lab@example.invalid", "-c", "commit.gpgsign=false")
OUR_DEPRECATION = re.compile(r"\[DEPRECATION WARNING\]|/\.?inferfleet/\S*:\d+: \w*DeprecationWarning")


def commit(folder):
    run(*GIT, "-C", folder, "init")
    run(*GIT, "-C", folder, "add", "--all")
    run(*GIT, "-C", folder, "commit", "--message=Change")


class Controller:
    def __init__(self, home, python, *requirements):
        self.home, self.bin, self.folder = home, home / "venv/bin", home / "my fleet"
        run(python, "-m", "venv", home / "venv")
        run(self.bin / "pip", "install", *requirements)
        (home / "password").write_text("lab\n")
        self.vault = f"--vault-password-file={home}/password"
        version = run(self.bin / "python", "-c", "from ansible.release import __version__; print(__version__)")
        print(f"ansible-core {version}")
        self.core = tuple(map(int, version.split(".")[:2]))

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return self.folder / name

    def sign(self, signature):
        step = {"replace": "vllm/answer.py", "old": "is Paris.", "new": f"is Paris. {signature}"}
        self.write("bundles/mine/bundle.yml", yaml.safe_dump({"description": "Sign", "steps": [step]}))

    def play(self, *arguments, succeeds=True):
        argv = ["env", "PYTHONWARNINGS=default", str(self.bin / "ansible-playbook"), self.vault, *arguments]
        result = Playbook(argv, self.home, self.folder).wait(succeeds)
        assert not OUR_DEPRECATION.search(result.output)
        assert KEY not in result.output
        return result


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the working tree, so that edits count before they are committed."""
    folder = tmp_path_factory.mktemp("source")
    ignored = shutil.ignore_patterns(".git", ".venv", "build", "artifacts", ".*_cache")
    shutil.copytree(PROJECT, folder, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    commit(folder)
    return folder


@pytest.fixture(scope="module")
def old(source, tmp_path_factory):
    home = tmp_path_factory.mktemp("old")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", f"--wheel-dir={home}", source)
    return Controller(home, sys.executable, *home.glob("*.whl"), "ansible-core<2.20")


@pytest.fixture(scope="module")
def new(source, tmp_path_factory):
    python = pythons.runtime(NEWEST_PYTHON) / "bin/python3"
    return Controller(tmp_path_factory.mktemp("new"), python, f"git+{source.as_uri()}")


def answer(fleet, host, port=8000):
    question = {"model": "tiny", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
    url = fleet.url(host, port) + "/v1/chat/completions"
    assert httpx.post(url, json=question, trust_env=False).status_code == 401
    reply = httpx.post(url, json=question, headers={"Authorization": f"Bearer {KEY}"}, trust_env=False)
    return reply.json()["choices"][0]["message"]["content"].partition("Paris. ")[2]


def ini_inventory(fleet):
    installer, wheel = catalog.artifact("corex-3.2.3"), catalog.artifact("standin-0.32.0")
    ports = {name: host["ports"]["22"] for name, host in fleet.hosts.items()}
    return f"""
[bi100_nodes]
first ansible_port={ports["first"]} engine_python=/usr/bin/python3

[venv_nodes]
second ansible_port={ports["second"]} engine_packages={Path(wheel["src"]).name}

[inference:children]
bi100_nodes
venv_nodes

[inference:vars]
driver_version=3.2.3
driver_installer={json.dumps({**installer, "src": Path(installer["src"]).name})}
driver_build_packages=
driver_reboot=false
rollout_bake_seconds=1
patch_bundles=mine,model-head-size
serve_address={{{{ inventory_hostname }}}}
serve_api_key={{{{ vault_api_key }}}}
serve_deployments={{"tiny": {{"model": "/opt/lab/tiny-model", "stop_timeout": "2", "args": {{"enforce-eager": true}}}}}}

[all:vars]
ansible_host=127.0.0.1
ansible_user=lab
ansible_private_key_file={SSH_KEY}
ansible_host_key_checking=false
ansible_ssh_common_args=-F /dev/null -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes -o LogLevel=ERROR
"""


def test_the_wheel_converges_a_host(fleet, old):
    assert old.core == (2, 19)
    run(old.bin / "inferfleet", "init", old.folder)
    shutil.rmtree(old.folder / "inventory")
    old.write("inventory/hosts", ini_inventory(fleet))
    secrets = old.write("inventory/group_vars/inference/vault.yml", f"vault_api_key: {KEY}\n")
    run(old.bin / "ansible-vault", "encrypt", old.vault, secrets)
    (old.folder / "artifacts").mkdir()
    for name in ("corex-3.2.3", "standin-0.32.0"):
        shutil.copy(catalog.artifact(name)["src"], old.folder / "artifacts")
    old.sign("one")

    assert old.play("site.yml", "-l", "bi100_nodes", "--check", "--diff").changed == {"first"}
    assert old.play("site.yml", "-l", "bi100_nodes").states == {"first": "updated"}
    assert answer(fleet, "first") == "one"


def test_a_clone_converges_the_next_from_the_git_url(fleet, old, new):
    assert new.core >= (2, 22)
    commit(old.folder)
    run("git", "clone", old.folder, new.folder)
    shutil.copytree(old.folder / "artifacts", new.folder / "artifacts")
    assert "Run `inferfleet init .`" in new.play("site.yml", succeeds=False).text
    run(new.bin / "inferfleet", "init", new.folder)
    assert run("git", "-C", new.folder, "status", "--short") == ""

    assert new.play("site.yml", "--diff", "-vvv").changed == {"second"}
    assert answer(fleet, "second") == "one"


def test_a_checkout_finds_nothing_to_change(old):
    options = ["-i", str(old.folder / "inventory"), old.vault]
    assert Playbook(["ansible-playbook", *options, "site.yml"], old.home).wait(succeeds=True).changed == set()


def test_the_gateway_tag_alone_routes_to_every_host_and_changes_none(fleet, new):
    variables = {"gateway_port": "8080", "ansible_port": str(fleet.hosts["gateway"]["ports"]["22"])}
    listing = {"gateways": {"hosts": ["gateway"]}, "_meta": {"hostvars": {"gateway": variables}}}
    new.write("inventory/dynamic", f"#!/bin/sh\necho '{json.dumps(listing)}'\n").chmod(0o755)
    inline = run(new.bin / "ansible-vault", "encrypt_string", new.vault, "--name=gateway_api_key", KEY)
    new.write("inventory/group_vars/gateways.yml", inline)
    new.sign("two")

    assert new.play("site.yml", "--tags=gateway", "--diff", "-vvv").changed == {"gateway"}
    assert [answer(fleet, "gateway", 8080) for _ in range(2)] == ["one", "one"]
    registry = fleet.shell("gateway", "cat /var/lib/inferfleet/gateway/registry.json")
    assert sorted(json.loads(registry)["hosts"]) == ["first", "second"]


def test_the_inference_tag_runs_a_whole_upgrade(fleet, new):
    assert new.play("site.yml", "--tags=inference", "-l", "first").states == {"first": "updated"}
    assert (answer(fleet, "first"), answer(fleet, "second")) == ("two", "one")
    assert new.play("playbooks/rollback.yml").states["first"] == "undone"
    assert answer(fleet, "first") == "one"
    new.sign("one")


def paste(user, playbook):
    """The runbook's own commands, with this fleet's names."""
    lines = re.findall(rf"^ansible-playbook (playbooks/{playbook}.*)", (PROJECT / "docs/runbook.md").read_text(), re.M)
    assert lines
    for line in lines:
        user.play(*shlex.split(line.replace("gpu-01", "first").replace("qwen", "tiny"), comments=True))


def test_every_other_playbook_runs(new, monkeypatch):
    monkeypatch.setenv("INFERFLEET_CACHE", str(new.home / "cache"))
    others = {path.name for path in PROJECT.glob("playbooks/*.yml")} - {"converge.yml", "rollback.yml", "remove.yml"}
    daily = [f"{name}.yml" for name in ("drain", "undrain", "restart", "history", "logs", "prune")]
    for name in sorted(others - {*daily, "retire.yml"}):
        new.play(f"playbooks/{name}")
    for name in daily:
        paste(new, name)
    assert list(new.home.glob("cache/controller/ansible_core-*.whl"))
    # No playbook may write into the installed package.
    assert not list(new.home.glob("venv/lib/*/site-packages/inferfleet/project/**/build"))


def test_upgrading_the_package_upgrades_the_roles_and_restarts_nothing(fleet, source, new):
    run("sed", "-i", 's/^__version__ = "/&9/', source / "src/inferfleet/__init__.py")
    with (source / "roles/rollout/tasks/stage.yml").open("a") as tasks:
        tasks.write("\n- {name: A task of the new version, ansible.builtin.debug: {msg: Hello}}\n")
    for name in ("roles/serve/templates/deployment.service.j2", "src/inferfleet/host/serve/key_check.py"):
        with (source / name).open("a") as own_file:
            own_file.write("# Of the new version.\n")
    commit(source)
    run(new.bin / "pip", "install", "--upgrade", f"git+{source.as_uri()}")
    started = fleet.invocation("first", "tiny")
    assert "site.yml will update inferfleet's own files" in new.play("playbooks/verify.yml", "-l", "first").text
    upgraded = new.play("site.yml", "-v", "-l", "first")
    assert "A task of the new version" in upgraded.output
    again = new.play("site.yml", "-l", "first")
    assert (fleet.invocation("first", "tiny"), again.states) == (started, {"first": "unchanged"})
    assert ["waiting for its next restart" in run.text for run in (upgraded, again)] == [True, True]
    assert "# Of the new version." in fleet.shell("first", "systemctl cat inferfleet-tiny")

    fleet.shell("first", "systemctl restart inferfleet-tiny")
    fleet.shell("first", "curl -s --retry 30 --retry-delay 1 --retry-all-errors --fail 127.0.0.1:8000/health")
    assert "waiting" not in new.play("playbooks/verify.yml", "-l", "first").text


def test_removal(new):
    paste(new, "retire.yml")
    states = new.play("playbooks/remove.yml", "-l", "second", "-e", "rollout_allow_downtime=true").states
    assert states == {"second": "removed"}
