"""The middleware, with the file that a release writes for it."""

import asyncio

import pytest

from inferfleet.host.base.files import write_atomic
from inferfleet.host.serve import keys
from inferfleet.host.serve.key_check import RequireKey


def accepted(check):
    async def statuses():
        async def send(message):
            sent.append(message)

        for key in "abc":
            sent = []
            await check(
                {"type": "http", "path": "/v1", "headers": [(b"authorization", b"Bearer " + key.encode())]}, None, send
            )
            yield "" if sent else key

    async def joined():
        return "".join([key async for key in statuses()])

    return asyncio.run(joined())


async def app(*_):
    pass


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("INFERFLEET_KEYS", str(tmp_path / "chat.keys"))
    write_atomic(tmp_path / "chat.keys", keys.file_text(["a"]).encode())
    return tmp_path / "chat.keys"


def test_a_running_server_follows_the_file(file):
    check = RequireKey(app)
    for wanted in ("a", "ab", "b"):
        write_atomic(file, keys.file_text(wanted).encode())
        assert accepted(check) == wanted


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("ca97")])
def test_a_lost_file_opens_nothing_and_shuts_nobody_out(file, damage):
    check = RequireKey(app)
    damage(file)
    assert accepted(check) == "a"


def test_a_unit_of_the_first_release_has_its_key_in_the_environment(monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "c")
    assert accepted(RequireKey(app)) == "c"


def test_no_key_is_left_for_the_environment():
    secrets = {"HF_TOKEN": "t", **keys.as_secrets(["a", "b"])}
    assert (keys.among(secrets), keys.others(secrets), secrets["VLLM_API_KEY"]) == ({"a", "b"}, {"HF_TOKEN": "t"}, "a")
