import json
import random
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from controller.supply.parts import sha256
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inferfleet.controller.settings.artifact import Artifact
from inferfleet.controller.supply import artifacts, cache, delivery, progress
from inferfleet.host.base.artifacts import Item
from inferfleet.host.base.errors import FleetError
from inferfleet.host.base.files import sha256_file

CONTENT = random.Random(0).randbytes(300_000)


@pytest.fixture
def remote(web, context):
    web.files["/a%20b.run"] = CONTENT
    return Artifact(src=f"{web.url}/a%20b.run", sha256=sha256(CONTENT).upper()).compile(context, "x")


def test_many_askers_cause_one_download(web, remote):
    with ThreadPoolExecutor(8) as pool:
        paths = set(pool.map(artifacts.fetch, [remote] * 8))
    assert [path.read_bytes() for path in paths] == [CONTENT]
    assert len(web.requests) == 1


def test_a_download_resumes_after_each_cut(web, remote):
    web.cut_after = 70_000
    assert artifacts.fetch(remote).read_bytes() == CONTENT
    assert [headers["Range"] for _, headers in web.requests] == [None, *(f"bytes={n * 70_000}-" for n in range(1, 5))]


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("left", [CONTENT[:1000], b"stale", CONTENT, CONTENT + b"more"], ids=len)
def test_whatever_an_earlier_run_left_ends_in_the_right_file(web, remote, left, ranges):
    web.ranges = ranges
    cache.partial_path(remote["sha256"]).write_bytes(left)
    assert artifacts.fetch(remote).read_bytes() == CONTENT


def test_a_server_that_never_gets_further_is_given_up(web, remote):
    web.cut_after, web.ranges = 10, False
    with pytest.raises(FleetError, match="cannot fetch"):
        artifacts.fetch(remote)


def test_a_wrong_checksum_sends_and_keeps_nothing(web, remote, host):
    web.files["/a%20b.run"] = b"<html>Please log in</html>"
    with pytest.raises(FleetError, match=f"has sha256 .*, not {remote['sha256']}"):
        artifacts.deliver(host.transfer(), [remote])
    assert host.parcels == []
    assert not cache.file_path(remote["sha256"]).exists()


def test_secrets_in_a_url_are_used_and_never_shown(web, context):
    web.files["/f.run?sign=hush"], web.authorization = CONTENT, "Basic bWU6aHVzaA=="
    url = web.url.replace("//", "//me:hush@") + "/f.run?sign=hush"
    good = Artifact(src=url, sha256=sha256(CONTENT), referer="http://site.invalid/").compile(context, "x")
    assert artifacts.fetch(good).read_bytes() == CONTENT
    assert web.requests[0][1]["Referer"] == "http://site.invalid/"
    with pytest.raises(FleetError, match="404") as failure:
        artifacts.fetch(Artifact(src=url + "2", sha256="0" * 64).compile(context, "x"))
    assert "hush" not in json.dumps(good) + str(failure.value)


def test_a_file_is_sent_only_while_the_host_lacks_it(web, remote, host):
    assert artifacts.deliver(host.transfer(check_mode=True), [remote])[0]
    assert (web.requests, list(host.folder.iterdir())) == ([], [])
    changed, (path,) = artifacts.deliver(host.transfer(), [remote])
    assert (changed, Path(path).name, Path(path).read_bytes()) == (True, "a b.run", CONTENT)
    shutil.rmtree(cache.root())
    assert artifacts.deliver(host.transfer(), [remote]) == (False, [path])
    assert len(web.requests) == 1
    Path(path).write_bytes(CONTENT[::-1])
    assert artifacts.deliver(host.transfer(), [remote])[0]
    assert Path(path).read_bytes() == CONTENT


def test_a_broken_transfer_goes_on_where_it_stopped(remote, host, monkeypatch, capsys):
    monkeypatch.setattr(delivery, "PARCEL_BYTES", 100_000)
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0)
    host.parcel_limit = 2
    with pytest.raises(ConnectionError):
        artifacts.deliver(host.transfer(), [remote])
    host.parcel_limit = None
    _, (path,) = artifacts.deliver(host.transfer(), [remote])
    assert (sum(host.parcels), Path(path).read_bytes()) == (len(CONTENT), CONTENT)
    assert "Sending installers to host: " in capsys.readouterr().out


def test_a_full_disk_is_named_before_anything_is_sent(remote, host, monkeypatch):
    artifacts.fetch(remote)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 << 20))
    with pytest.raises(FleetError, match="has 5 MiB free"):
        artifacts.deliver(host.transfer(), [remote])
    assert host.parcels == []


def test_memory_does_not_grow_with_the_file(host, context, tmp_path):
    with (tmp_path / "big.run").open("wb") as stream:
        stream.truncate(64 << 20)
    artifact = Artifact(src="big.run", sha256=sha256_file(tmp_path / "big.run")).compile(context, "x")
    tracemalloc.start()
    artifacts.deliver(host.transfer(), [artifact])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 30), max_size=8), st.integers(1, 12))
def test_parcels_carry_each_byte_once_and_in_order(sizes, limit):
    pieces = [delivery.Piece(Item("", str(index), size), Path(), 0, size) for index, size in enumerate(sizes)]
    parcels = list(delivery.batches(pieces, limit))
    assert all(sum(piece.length for piece in parcel) <= limit for parcel in parcels)
    for whole in pieces:
        cut = [piece for parcel in parcels for piece in parcel if piece.item == whole.item]
        assert cut
        assert [at for piece in cut for at in range(piece.offset, piece.offset + piece.length)] == [
            *range(whole.length)
        ]
