"""A shadow that appears in a mount. This machine stands for the image; the scenario `containers` has real ones."""

import sys

import pytest
from host.patching.kit import Host, write

from inferfleet.host.base import layout
from inferfleet.host.base.errors import FleetError
from inferfleet.host.container import access, inside
from inferfleet.host.container.client import Client
from inferfleet.host.engine import layers
from inferfleet.host.engine.image import Image

LAYER = {"id": "built", "key": "key", "state": "state"}


class Deployed:
    """A bundle has added hook.py, and the host's folder `team` comes first on the server's path."""

    def __init__(self, top):
        self.host, self.team = Host(top, top / "docker/state"), write(top / "team", {"other.py": ""})
        self.containers = []

    def apply(self, options, path):
        site = str(self.host.first.parent)
        self.host.services = [{"python": sys.executable, "env": {"PYTHONPATH": ":".join([*path, site])}, "cwd": "/"}]
        self.host.apply(self.host.copy("hook.py", ""))
        container = {"program": "docker", "layer": LAYER, "env": {"PYTHONPATH": site}, "options": options}
        self.record = {"python": sys.executable, "container": {**container, "account": {}}}

    def call(self, container, python, image, function, arguments, options, timeout):
        """As in a container, the host's folder is there only if an option mounts it."""
        self.containers.append((image, options))
        if any(str(self.team) in option for option in options):
            return function(*arguments)
        away = self.team.rename(self.team.with_name("away"))
        try:
            return function(*arguments)
        finally:
            away.rename(self.team)

    def findings(self, *arguments):
        return [(found.kind, found.subject) for found in Image().patch_findings(self.record, {}, arguments)]


@pytest.fixture
def deployed(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "LAYERS", tmp_path)
    (tmp_path / "docker").mkdir()
    made = Deployed(tmp_path.resolve())
    monkeypatch.setattr(layers, "STATE", made.host.state)
    monkeypatch.setattr(inside, "call", made.call)
    monkeypatch.setattr(Client, "images", lambda _: {"built": "built", layers.tag_of(LAYER): "built"})
    return made


@pytest.mark.parametrize(
    ("option", "shadow"),
    [("--volume={0}:{0}", "hook.py"), ("--mount=type=bind,src={0},dst={0}", "vllm/__init__.py"), (None, "hook.py")],
)
def test_a_shadow_that_appears_in_a_mount_is_found(deployed, option, shadow):
    """With no option, the folder is one that the server's arguments name."""
    deployed.apply([option.format(deployed.team)] if option else [], [str(deployed.team)])
    arguments = [] if option else [f"--model={deployed.team}"]
    assert deployed.findings(*arguments) == []
    write(deployed.team, {shadow: ""})
    assert deployed.findings(*arguments) == [("shadow", str(deployed.team / shadow.partition("/")[0]))]
    image, options = deployed.containers[-1]
    assert (image, access.mount(deployed.host.state, layers.STATE) in options) == ("built", True)


def test_the_guard_refuses_such_a_start(deployed):
    deployed.apply([f"--volume={deployed.team}:{deployed.team}"], [str(deployed.team)])
    write(deployed.team, {"hook.py": ""})
    with pytest.raises(FleetError, match=r"team/hook\.py.* shadows"):
        Image().guard(deployed.record, "chat", {}, [])


def test_a_mount_that_is_off_the_path_shadows_nothing(deployed):
    deployed.apply([f"--volume={deployed.team}:{deployed.team}"], [])
    write(deployed.team, {"hook.py": ""})
    assert deployed.findings() == []


def test_without_a_mount_no_container_is_started(deployed):
    deployed.apply(["--env=A=1"], [])
    assert (deployed.findings(str(deployed.team)), deployed.containers) == ([], [])


def test_a_folder_on_the_path_that_the_server_does_not_get_shadows_nothing(deployed):
    deployed.apply([], [str(deployed.team)])
    write(deployed.team, {"hook.py": ""})
    assert deployed.findings() == []


@pytest.mark.parametrize(
    ("option", "kept"),
    [
        ("--volume=/a:/b:U", "--volume=/a:/b:rw"),
        ("--volume=/a:/b:ro,U,z", "--volume=/a:/b:ro,z"),
        ("--volume=/U:/b", "--volume=/U:/b"),
        ("--mount=type=bind,chown=true,src=/a,dst=/b,U", "--mount=type=bind,src=/a,dst=/b"),
        ("--env=A=1:2:U", "--env=A=1:2:U"),
    ],
)
def test_a_look_does_not_take_a_volume_from_its_server(option, kept):
    assert access.keeping_owner(option) == kept
