"""The gateway's own settings, on a real HAProxy."""

import json
import socket
import ssl
import subprocess
from dataclasses import replace

import openai
import pytest
from controller.gateway.rig import PATIENCE, chat, free_port, make_certificate
from pydantic import ValidationError

from inferfleet.controller.base.schema import Context
from inferfleet.controller.settings.gateway import Settings
from inferfleet.host.base.errors import FleetError, InputError
from inferfleet.host.gateway import control, program, setup

KEY = "s3cret,\"'#$%\\key"


def test_a_second_run_changes_nothing_and_an_edit_is_undone(gateway):
    worker, config = gateway.worker, gateway.control.folder / "current/haproxy.cfg"
    assert (gateway.configure(), gateway.worker) == ({"changed": False, "hosts": [], "diff": []}, worker)
    assert gateway.configure(check=True, max_connections=7)["diff"][0]["after"].count("maxconn 7") == 1
    original = config.read_text()
    config.write_text("edited")
    assert gateway.configure()["changed"]
    assert config.read_text() == original
    setup.prove(gateway.request())


def test_a_key_guards_everything_and_is_stored_nowhere(gateway, engines):
    gateway.serve(engines[0], "m")
    gateway.configure(api_key="the-old-key")
    result = gateway.configure(api_key=KEY)
    for wrong in ("the-old-key", KEY[:-1], f"{KEY}x"):
        client = gateway.client(wrong)
        with pytest.raises(openai.AuthenticationError, match="API key"):
            client.models.list()
        with pytest.raises(openai.AuthenticationError):
            client.post(f"{gateway.url}/invocations", body={"model": "m", "prompt": "x" * 2**20}, cast_to=object)
    with pytest.raises(openai.AuthenticationError):
        gateway.answer("m", extra_headers={"Authorization": openai.Omit()})
    assert gateway.answer("m", key=KEY) == "a"
    assert [headers["Authorization"] for headers, _ in engines[0].requests] == [f"Bearer {KEY}"]
    setup.prove(gateway.request(api_key=KEY))
    assert result["diff"] == [{"prepared": "write api-key.sha256\n"}]
    stored = [path.read_text() for path in gateway.control.sockets.rglob("*") if path.is_file()]
    assert "s3cret" not in json.dumps([stored, Settings(api_key=KEY).compile(Context(()))])


def test_keys_overlap_or_need_consent(gateway, engines):
    gateway.serve(engines[0], "m")

    def configure(*keys):
        request = replace(gateway.request(api_key=keys[0]), api_keys=keys[1:], allow_downtime=False)
        setup.configure(gateway.control, program.find(), request)

    configure("old")
    with pytest.raises(InputError, match="would keep none of its keys"):
        configure("new")
    configure("old", "new")
    assert [gateway.answer("m", key=key) for key in ("old", "new")] == ["a", "a"]


def test_a_key_that_did_not_reach_the_role_is_an_error(bare):
    with pytest.raises(InputError, match="gateway_api_key"):
        replace(bare.request(api_key=KEY), api_key=None).files()


@pytest.mark.parametrize("saved_on_windows", [False, True])
def test_tls(gateway, engines, tmp_path, saved_on_windows):
    tls = make_certificate(tmp_path)
    trust = ssl.create_default_context(cafile=tls["tls_certificate"])
    request = gateway.request(**tls)
    if saved_on_windows:
        request = replace(request, **{name: "\ufeff" + getattr(request, name).replace("\n", "\r\n") for name in tls})
    gateway.serve(engines[0], "m")
    result = setup.configure(gateway.control, program.find(), request)
    setup.prove(request)
    transport = openai.DefaultHttpxClient(verify=trust, trust_env=False)
    client = openai.OpenAI(base_url=f"https://127.0.0.1:{gateway.port}/v1", api_key="none", http_client=transport)
    assert chat(client, "m", "x" * 2**20).id == "a"
    assert "PRIVATE" not in json.dumps(result)
    holders = [path for path in gateway.control.folder.rglob("*") if path.is_file() and "PRIVATE" in path.read_text()]
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}


def test_a_refused_configuration_leaves_the_old_one(gateway, engines, tmp_path):
    mismatched = {**make_certificate(tmp_path), "tls_key": make_certificate(tmp_path, "other")["tls_key"]}
    with pytest.raises(FleetError, match=r"(?s)HAProxy refuses.*private key"):
        gateway.configure(**mismatched)
    assert len(list(gateway.control.folder.glob("config-*"))) == 1
    gateway.restart()
    gateway.serve(engines[0], "m")
    assert gateway.answer("m") == "a"


def test_a_taken_port_is_refused_and_a_free_one_is_used(gateway):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(FleetError, match=r"in use.*gateway_port"):
        gateway.configure(port=other.getsockname()[1])
    setup.prove(gateway.request())
    moved = free_port()
    gateway.configure(port=moved)
    setup.prove(gateway.request(port=moved))
    with pytest.raises(FleetError, match="does not answer"):
        setup.prove(gateway.request(port=free_port()))


def test_a_reload_that_fails_goes_back(gateway, monkeypatch):
    monkeypatch.setattr(control, "RELOAD_SECONDS", 0.5)
    with socket.create_server(("127.0.0.2", gateway.port)):
        with pytest.raises(FleetError, match="did not load"):
            gateway.configure(address="127.0.0.2")
        assert control.wait_for(lambda: "failure" in gateway.log.read_text() and gateway.control.generation(), PATIENCE)
    assert not gateway.configure()["changed"]
    setup.prove(gateway.request())


@pytest.mark.parametrize(
    ("build", "words"),
    [("HA-Proxy version 2.0.33 +LUA", "version 2.0"), ("HAProxy version 3.10.1 -LUA", "without Lua")],
)
def test_an_unfit_haproxy_is_refused(tmp_path, build, words):
    assert program.find(str(tmp_path)) is None
    (tmp_path / "haproxy").write_text(f"#!/bin/sh\necho {build}\n")
    (tmp_path / "haproxy").chmod(0o755)
    with pytest.raises(FleetError, match=f"{words}.*2.4 or later"):
        program.find(str(tmp_path))


@pytest.mark.parametrize("variables", [{"address": "gateway.invalid"}, {"tls_key": "key.pem"}, {"api_key": "a key\n"}])
def test_bad_variables(variables):
    with pytest.raises(ValidationError):
        Settings(**variables)


def test_bad_tls_files(bare, tmp_path):
    tls = make_certificate(tmp_path)
    with pytest.raises(InputError, match=r"gateway_tls_key: .* holds no key"):
        bare.request(**{**tls, "tls_key": tls["tls_certificate"]})
    with pytest.raises(InputError, match="not its content") as caught:
        bare.request(**{**tls, "tls_key": (tmp_path / "site.key").read_text()})
    assert "PRIVATE" not in str(caught.value)
    locked = ["openssl", "pkey", "-in", tls["tls_key"], "-aes256", "-passout", "pass:word", "-out", tmp_path / "locked"]
    subprocess.run(locked, check=True)
    with pytest.raises(InputError, match="passphrase"):
        bare.configure(**{**tls, "tls_key": str(tmp_path / "locked")})
