"""`inferfleet init`, from the checkout. The scenario `install` does it from a wheel and from a git URL."""

import re
import shutil
import tomllib

import pytest
from click.testing import CliRunner

from inferfleet.cli import main
from inferfleet.controller.base import project


def init(path, status=0):
    result = CliRunner().invoke(main, ["init", str(path)])
    assert result.exit_code == status, result.output
    return result.output


def test_every_playbook_loads_in_the_folder(folder):
    names = [f"playbooks/{path.name}" for path in project.ROOT.glob("playbooks/*.yml") if path.stem != "converge"]
    listing = folder.run("ansible-playbook", "--list-hosts", "-l", "bi100_nodes", "site.yml", *names).stdout
    assert ["bi100-01" in part for part in listing.split("playbook: ")[1:]] == [True] * (len(names) + 1)


def test_the_users_files_hold_no_path_of_this_machine(folder):
    files = [path for path in folder.path.rglob("*") if path.is_file() and ".inferfleet" not in path.parts]
    assert [path for path in files if str(project.ROOT) in path.read_text()] == []


def test_the_wheel_holds_all_that_the_folder_links_to(folder):
    wheel = tomllib.loads((project.ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    linked = {path.name for path in (folder.path / ".inferfleet").iterdir() if path.is_symlink()}
    assert {"roles", "library"} < linked <= set(wheel["only-include"])
    assert [name for name in linked if wheel["sources"].get(name) != f"inferfleet/project/{name}"] == []


def test_again_it_keeps_edits_and_deletions_and_adds_a_missing_playbook(folder):
    site = folder.write("site.yml", "# mine\n")
    example, verify = folder.path / "inventory/group_vars/nvidia_nodes.yml", folder.path / "playbooks/verify.yml"
    example.unlink(), verify.unlink()
    init(folder.path)
    assert (site.read_text(), example.exists(), verify.exists()) == ("# mine\n", False, True)


def test_it_names_what_another_ansible_cfg_lacks(tmp_path):
    theirs = b"\xef\xbb\xbf[defaults]\r\nroles_path = roles:./.inferfleet/roles ; ours\r\nlibrary = modules\r\n"
    (tmp_path / "ansible.cfg").write_bytes(theirs)
    output = init(tmp_path, status=1)
    assert "add .inferfleet/library to library" in output
    assert "roles_path" not in output
    assert (tmp_path / "ansible.cfg").read_bytes() == theirs


@pytest.mark.parametrize(
    ("obstacle", "message"),
    [("src/inferfleet/controller", "is a checkout"), (".inferfleet/roles", "not as inferfleet made it")],
)
def test_it_refuses_a_folder_that_it_would_harm(tmp_path, obstacle, message):
    (tmp_path / obstacle).mkdir(parents=True)
    assert message in init(tmp_path, status=2)
    assert not (tmp_path / "site.yml").exists()


def test_a_lost_install_is_named_and_init_mends_it(folder):
    link = folder.path / ".inferfleet/playbooks"
    link.unlink()
    link.symlink_to(folder.path / "an old venv")
    assert "Run `inferfleet init .`" in folder.run("ansible-playbook", "playbooks/verify.yml", status=4).stderr
    init(folder.path)
    assert (link / "verify.yml").exists()


def test_roles_of_another_version_are_refused(folder, tmp_path):
    other = tmp_path / "site-packages/inferfleet"
    shutil.copytree(project.PACKAGE, other)
    for name in project.CODE_FOLDERS:
        shutil.copytree(project.ROOT / name, other / "project" / name)
    project.require_same_code(other / "project/action_plugins/inferfleet_desired.py")

    (other / "project/roles/model/tasks/main.yml").write_text("[]\n")
    link = folder.path / ".inferfleet/action_plugins"
    link.unlink()
    link.symlink_to(other / "project/action_plugins")
    output = folder.run("ansible-playbook", "site.yml", status=2).stdout
    assert "are not those of the inferfleet that" in " ".join(output.split())


@pytest.mark.parametrize(
    ("kind", "pattern"), [("module", "library/*.py"), ("filter", "filter_plugins/*.yml"), ("role", "roles/*")]
)
def test_ansible_doc_lists_and_shows_everything(folder, kind, pattern):
    names = sorted(path.stem for path in project.ROOT.glob(pattern))
    listing = folder.run("ansible-doc", "--type", kind, "--list").stdout
    # A filter without a page would be listed too.
    ours = r"^(\w+):$" if kind == "role" else r"^ansible\.legacy\.(inferfleet_\w+)"
    assert sorted(re.findall(ours, listing, re.MULTILINE)) == names
    shown = folder.run("ansible-doc", "--type", kind, *names)
    assert (shown.stdout.count("> ROLE" if kind == "role" else "EXAMPLES:"), shown.stderr) == (len(names), "")
