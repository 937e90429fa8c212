"""Choosing wheels, with real pip, for machines unlike this one."""

import json
import os
import shutil

import pytest
from controller.supply.parts import wheel
from pydantic import ValidationError

from inferfleet.controller.settings.engine import Settings
from inferfleet.controller.supply import cache, engines
from inferfleet.host.base.errors import FleetError, InputError

ARM = {"python": "3.9", "machine": "aarch64", "glibc": "2.28"}
X86 = {"python": "3.13", "machine": "x86_64", "glibc": "2.35"}


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": "1", "FIND_LINKS": str(tmp_path / "index")}.items():
        monkeypatch.setenv(f"PIP_{name}", value)
    return tmp_path / "index"


@pytest.fixture
def steps(context):
    return lambda *packages: Settings.model_validate({"packages": packages}).compile(context)["steps"]


def chosen(steps, platform):
    kit = engines.prepare(steps, platform)
    assert all(locate().is_file() for locate in kit.files.values())
    return sorted(item.name.removesuffix("-py3-none-any.whl") for item in kit.files)


def test_tags_and_markers_are_the_hosts(index, steps):
    wheel(index, "top", "1", ['arm; platform_machine == "aarch64"', 'old; python_version < "3.10"', "native"])
    wheel(index, "arm", "1"), wheel(index, "old", "1", requires_python="!=3.9.0")
    wheel(index, "old", "2", requires_python=">=3.10")
    wheel(index, "native", "1", tag="cp39-cp39-manylinux2014_aarch64")
    wheel(index, "native", "2", tag="cp39-cp39-manylinux_2_34_aarch64")
    wheel(index, "native", "2", tag="cp38-abi3-manylinux_2_31_x86_64")
    assert chosen(steps("top"), ARM) == ["arm-1", "native-1-cp39-cp39-manylinux2014_aarch64.whl", "old-1", "top-1"]
    assert chosen(steps("top"), X86) == ["native-2-cp38-abi3-manylinux_2_31_x86_64.whl", "top-1"]


def test_later_hosts_get_the_same_versions_even_without_an_index(index, steps):
    wheel(index, "top", "1")
    assert chosen(steps("top"), ARM) == ["top-1"]
    wheel(index, "top", "2")
    shutil.rmtree(cache.root() / "files")
    assert chosen(steps("top"), ARM) == ["top-1"]
    shutil.rmtree(index)
    assert chosen(steps("top"), ARM) == ["top-1"]
    with pytest.raises(FleetError, match=r"(?s)engine_packages\[0\]: .*Python 3.13, x86_64.*playbooks/cache.yml"):
        chosen(steps("top"), X86)


def test_an_earlier_wheel_stands_in_for_the_stock_dependency(index, steps, tmp_path):
    wheel(index, "top", "1", ["torch"]), wheel(index, "torch", "9", ["cuda"]), wheel(index, "cuda", "1")
    vendors = {"wheel": wheel(tmp_path, "torch", "2+npu").name, "deps": False}
    assert chosen(steps(vendors, "top"), ARM) == ["top-1", "torch-2+npu"]


def test_some_dependencies_can_be_left_out(index, steps):
    requires = ["No_Wheel==1", 'arm; platform_machine == "aarch64"', 'audio; extra == "a"', 'video; extra == "v"']
    wheel(index, "top", "1", requires), wheel(index, "arm", "1"), wheel(index, "audio", "1")
    wanted = steps({"requirements": ["top[a]"], "without": ["no-wheel"]})
    assert (chosen(wanted, ARM), chosen(wanted, X86)) == (["arm-1", "audio-1", "top-1"], ["audio-1", "top-1"])
    with pytest.raises(InputError, match="`without` names no-weel"):
        chosen(steps({"requirements": ["top"], "without": ["no-weel"]}), ARM)


def test_neighbours_are_resolved_together(index, steps):
    wheel(index, "a", "1", ["numpy"]), wheel(index, "b", "1", ["numpy<2"])
    wheel(index, "numpy", "1"), wheel(index, "numpy", "2")
    assert [step["label"] for step in steps("a", "b", "numpy", "a==1")] == [
        "engine_packages[0..2]",
        "engine_packages[3]",
    ]
    assert chosen(steps("a", "b"), ARM) == ["a-1", "b-1", "numpy-1"]


def test_an_index_password_is_used_and_never_shown(web, steps, tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_NO_INDEX")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    path = wheel(tmp_path, "private", "1")
    web.files = {"/private/": f'<a href="/{path.name}">x</a>'.encode(), f"/{path.name}": path.read_bytes()}
    web.authorization, url = "Basic bWU6aHVzaA==", web.url.replace("//", "//me:hush@")
    wanted = steps({"requirements": ["private"], "index_url": url})
    assert chosen(wanted, ARM) == ["private-1"]
    with pytest.raises(FleetError, match="No matching distribution") as failure:
        chosen(steps({"requirements": ["absent"], "index_url": url}), ARM)
    kept = "".join(lock.read_text() for lock in cache.root().glob("locks/*"))
    assert "hush" not in json.dumps(wanted) + str(failure.value) + kept


def test_a_requirements_file_as_windows_saves_it(steps, tmp_path):
    (tmp_path / "r.txt").write_bytes("\ufeff# 依赖\r\na==1  # why\r\n\r\nb \\\r\n >=2\r\n".encode())
    assert steps({"requirements": "r.txt"})[0]["requirements"] == ["a==1", "b>=2"]


def test_the_recipe_follows_content_and_not_place(steps, tmp_path):
    here = wheel(tmp_path / "here", "a", "1")
    shutil.copytree(here.parent, tmp_path / "there")
    first = engines.recipe(steps(str(here)))
    assert engines.recipe(steps({"wheel": "there"})) == first
    assert engines.recipe(steps(str(wheel(here.parent, "a", "1", body="rebuilt = True")))) != first


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "engine_python or engine_packages"),
        ({"python": "python3"}, "not an absolute path"),
        ({"packages": ["vllm=0.6"]}, r"engine_packages\[0\]: 'vllm=0.6' is not a requirement"),
        ({"packages": [{"requirements": []}]}, "lists no requirement"),
        ({"packages": ["vllm --no-deps"]}, "options are not read"),
        ({"packages": ["a @ git+https://me:hush@git.invalid/a"]}, "cannot hold a URL"),
        ({"packages": ["https://me:hush@files.invalid/a-1-py3-none-any.whl"]}, "needs a checksum"),
        ({"packages": ["gone-1-py3-none-any.whl"]}, "is not on the controller"),
        ({"packages": [{"git": "x", "commit": "main"}]}, "commit"),
        ({"packages": [{"whel": "x"}]}, "one of requirements, wheel"),
        ({"packages": ["a"], "platform": {**ARM, "python": 3.10}}, "in quotes"),
        ({"python": "/p", "packages": [{"installer": "http://a.invalid/a", "sha256": "a" * 64}]}, "needs a venv"),
    ],
)
def test_bad_variables_are_explained(context, variables, message):
    with pytest.raises((InputError, ValidationError), match=message) as failure:
        Settings.model_validate(variables).compile(context)
    assert "hush" not in str(failure.value)


def test_a_stated_platform_must_suit_the_host():
    assert engines.target(ARM, {**ARM, "glibc": "2.36"}) == ARM
    for found in (X86, {**ARM, "glibc": "2.9"}):
        with pytest.raises(InputError, match="engine_platform is"):
            engines.target(ARM, found)
