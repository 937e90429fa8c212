"""Tags choose whole plays, or else the run is refused."""

import re

import pytest

from inferfleet.controller.inventory.invocation import require_whole_plays
from inferfleet.host.base.errors import InputError


def test_each_play_of_site_yml_has_one_tag_and_no_task_another(folder):
    listing = folder.run("ansible-playbook", "site.yml", "--list-tasks").stdout
    tags = []
    for play in listing.split("  play #")[1:]:
        # Ansible adds the validation of a role's arguments, which changes nothing.
        [tag] = {*re.findall(r"^(?!.*Validating arguments).*TAGS: \[(.*)\]", play, re.MULTILINE)}
        tags.append(tag)
    assert set(tags) == {"always", "gateway", "inference"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["site.yml", "--tags=patch"],
        ["site.yml", "--skip-tags=always"],
        ["site.yml", "--start-at-task=Survey the host"],
        ["playbooks/verify.yml", "--tags=inference"],
    ],
    ids=" ".join,
)
def test_a_partial_run_is_refused_before_any_task(folder, arguments):
    run = folder.run("ansible-playbook", *arguments, status=4)
    assert arguments[1].partition("=")[0] in run.stderr
    assert "TASK" not in run.stdout


def test_a_users_own_play_can_have_its_own_tag(folder):
    site = (folder.path / "site.yml").read_text() + "  vars: {inferfleet_own_tags: [mine]}\n"
    folder.write("site.yml", site + "- {hosts: all, gather_facts: false, tags: mine, tasks: [debug: {msg: My task}]}\n")
    output = folder.run("ansible-playbook", "site.yml", "--tags=mine").stdout
    assert "My task" in output
    assert ": Survey the host" not in output


@pytest.mark.parametrize(
    "options",
    [
        {"tags": ["untagged"]},
        {"tags": ["all", "never"]},
        {"skip_tags": ["driver"]},
        {"skip_tags": ["all"]},
        {"step": 1},
    ],
    ids=str,
)
def test_ansibles_special_tags_and_stepping_are_refused_too(options):
    require_whole_plays({"tags": ["all", "gateway"], "skip_tags": ["notest", "gateway"]}, ["gateway"])
    with pytest.raises(InputError):
        require_whole_plays(options, ["gateway"])
