"""The variables of an engine in an image."""

import json

import pytest

from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release import engine_request
from inferfleet.controller.release.desired import desired_state
from inferfleet.host.base.errors import InputError


@pytest.fixture
def desired(tmp_path):
    def compile_(deployment=None, **values):
        values["serve_deployments"] = {"chat": {"model": "/m", **(deployment or {})}}
        variables = Variables.of({"inventory_hostname": "a", "engine_image": "registry.invalid/vllm:1", **values})
        return desired_state(variables, Context((tmp_path,)), {})

    return compile_


def test_a_login_is_no_part_of_the_desired_state(desired):
    with_login = desired(engine_registry_login={"username": "u", "password": "p4ss"})
    assert (with_login, with_login["driver"]["in_container"]) == (desired(), True)


def test_the_host_learns_which_variables_every_deployment_has_and_none_of_their_values(tmp_path):
    deployments = {
        "a": {"model": "/m", "port": 8001, "env": {"HTTPS_PROXY": "http://proxy.invalid", "PGPASSWORD": "s3cret"}},
        "b": {"model": "/m", "port": 8002, "env": {"HTTPS_PROXY": "http://proxy.invalid"}},
    }
    shared = {"serve_env": {"HF_TOKEN": "s3cret"}, "serve_api_key": "s3cret", "engine_image": "registry.invalid/vllm:1"}
    variables = Variables.of({"inventory_hostname": "a", "serve_deployments": deployments, **shared})
    state = desired_state(variables, Context((tmp_path,)), {})
    fields = engine_request.fields(state["engine"], state["serve"], variables)
    assert (fields["given_env"], "s3cret" in json.dumps(fields)) == (["HF_TOKEN", "HTTPS_PROXY", "VLLM_API_KEY"], False)


def test_a_saved_image_can_come_as_text_from_an_ini_inventory(desired, tmp_path):
    (tmp_path / "镜像 1.tar").touch()
    image = desired(engine_image=json.dumps({"src": "镜像 1.tar", "sha256": "A" * 64}))["engine"]["image"]
    assert (image["file"]["name"], image["file"]["sha256"], image["reference"]) == ("镜像 1.tar", "a" * 64, None)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"engine_image": "--privileged"}, "engine_image: "),
        ({"engine_image": "artifacts/vllm.tar.gz"}, "sha256"),
        ({"engine_image": {"src": "a.tar"}}, "engine_image.sha256: "),
        ({"engine_runtime": "containerd"}, "engine_runtime: .*'docker' or 'podman'"),
        ({"engine_packages": ["ray"]}, "engine_packages cannot go into engine_image"),
        ({"engine_container_options": ["-v /a:/a"]}, "engine_container_options.0: .*--volume="),
        ({"engine_container_options": ["--env=HF_TOKEN=abc"]}, "HF_TOKEN there. Move it to serve_env"),
        ({"deployment": {"systemd": {"MemoryMax": "1G"}}}, "MemoryMax would not reach a server in a container"),
    ],
)
def test_bad_input_is_named(desired, values, message):
    with pytest.raises(InputError, match=message):
        desired(**values)
