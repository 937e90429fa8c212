import os

import pytest
from host.inspection.kit import NOBODY, give, make_venv, needs_root, package, write

from inferfleet.host.base import trust
from inferfleet.host.base.errors import FleetError

pytestmark = needs_root


@pytest.fixture
def tool(top):
    return write(top, {"opt/bin/tool": ""}) / "opt/bin/tool"


def test_roots_file_below_a_sticky_folder_is_safe(top, tool):
    top.chmod(0o1777)
    assert trust.runner([tool]) is None


@pytest.mark.parametrize("component", ["opt", "opt/bin", "opt/bin/tool"])
def test_any_component_of_another_user_makes_them_the_runner(top, tool, component):
    os.chown(top / component, 4321, -1)
    assert trust.runner([tool]) == "4321"
    assert str(trust.exposure(tool)) == f"{top / component} belongs to user 4321"


@pytest.mark.parametrize("mode", [0o775, 0o757])
def test_shared_write_access_falls_back(tool, mode):
    tool.parent.chmod(mode)
    assert trust.runner([tool], fallback="serving") == "serving"


def test_two_owners_fall_back(tool):
    os.chown(tool, 4321, -1)
    os.chown(tool.parent, 4322, -1)
    assert trust.runner([tool]) == "nobody"


def test_every_hop_of_a_link_counts(top, tool):
    (top / "theirs").mkdir()
    (top / "theirs/hop").symlink_to("../opt/bin/tool")
    (top / "link").symlink_to(top / "theirs/hop")
    assert trust.runner([top / "link"]) is None
    os.chown(top / "theirs", 4321, -1)
    assert trust.runner([top / "link"]) == "4321"


def test_a_sticky_folder_does_not_guard_a_missing_name(top):
    assert trust.runner([top / "missing"]) is None
    top.chmod(0o1777)
    assert trust.runner([top / "missing"]) == "nobody"


def test_a_loop_of_links_is_named(top):
    (top / "loop").symlink_to("loop")
    with pytest.raises(FleetError, match="loop of symbolic links"):
        trust.runner([top / "loop"])


@pytest.mark.parametrize(
    ("site_files", "env"),
    [
        ({}, {"PYTHONPATH": "{theirs}"}),
        ({}, {"LD_LIBRARY_PATH": "{theirs}"}),
        ({}, {"LD_PRELOAD": "./hook.so"}),
        ({}, {"PYTHONHOME": "{theirs}"}),
        ({"x.pth": "{theirs}"}, {}),
        ({"x.pth": "import site; site.addsitedir('{theirs}')"}, {}),
        ({"sitecustomize.py": "import sys\nsys.path.append('{theirs}')"}, {}),
        ({"__editable___x_finder.py": "MAPPING = {{'x': '{theirs}'}}"}, {}),
    ],
)
def test_roots_interpreter_that_leads_to_another_users_files(top, site_files, env):
    python, site = make_venv(top / "venv")
    theirs = write(top / "theirs", {"hook.so": ""})
    write(site, {name: text.format(theirs=theirs) for name, text in site_files.items()})
    env = {name: value.format(theirs=theirs) for name, value in env.items()}
    assert trust.python_runner(python, env, str(theirs)) is None
    give(theirs)
    assert trust.python_runner(python, env, str(theirs)) == str(NOBODY)


def test_one_deep_module_counts_and_a_lock_file_does_not(top):
    python, site = make_venv(top / "venv")
    module = package(site, files={"a/b.py": "", ".lock": ""}) / "a/b.py"
    (site / "vllm/.lock").chmod(0o666)
    assert trust.python_runner(python, {}) is None
    module.chmod(0o664)
    assert trust.python_runner(python, {}) == "nobody"
