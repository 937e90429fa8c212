"""Numbers that stand for text, as Ansible's own parsers read them."""

import pytest
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader

from inferfleet.controller.base.variables import Variables, read_settings
from inferfleet.controller.settings.serve import Settings
from inferfleet.host.base.errors import InputError


def settings(tmp_path, name, text):
    path = tmp_path / name
    path.write_text(text)
    loader = DataLoader()
    found = (
        loader.load_from_file(str(path))
        if name.endswith("yml")
        else InventoryManager(loader, [str(path)]).hosts["a"].vars
    )
    return read_settings("serve", Settings, Variables.of(found))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yml", "serve_env: {SDK_VERSION: 3.10}"),
        ("a.yml", "# 环境\r\nserve_env:\r\n  UMASK: 0755\r\n"),
        ("a.yml", "serve_env: {AT: 12:30}"),
        ("a.yml", "serve_api_key: 01234567"),
        ("a.yml", "serve_deployments: {a: {model: /m, args: {served-model-name: 3.10}}}"),
        ("a.yml", "serve_deployments: {a: {model: /m, probes: [{prompt: Bond, expect: 007}]}}"),
        ("a.ini", "a serve_env='{\"SDK_VERSION\": 3.10}'"),
    ],
)
def test_one_that_reading_has_changed_is_refused(tmp_path, name, text):
    with pytest.raises(InputError, match="Put it in quotes"):
        settings(tmp_path, name, text)


def test_all_others_work_as_before(tmp_path):
    text = """
serve_env: {A: 3.1, B: "3.10", C: 1.0, D: 0}  # not 3.10
serve_deployments: {a: {model: /m, args: {gpu-memory-utilization: 0.90}, liveness: {prompt: a, max_seconds: 1.50}}}
"""
    found = settings(tmp_path, "a.yml", text)
    assert found.env == {"A": "3.1", "B": "3.10", "C": "1.0", "D": "0"}
    assert found.deployments["a"].args == {"gpu-memory-utilization": 0.9}
