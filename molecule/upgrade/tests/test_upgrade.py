"""The checkout takes over a live fleet from the released version. Each test starts from what the last one left."""

import json

import pytest
from lab import released
from lab.catalog import share
from lab.replicas import ANSWER, lossless_load, release, signatures, starts

from inferfleet.host.base.files import sha256_file

HOSTS = ["adopted", "built"]
SHORT_BAKE = {"rollout_bake_seconds": 5}
PACKAGES = {
    "adopted": "/usr/local/lib/python3.11/dist-packages/vllm",
    "built": "/opt/inferfleet/engines/*/lib/python3.11/site-packages/vllm",
}
HASH_THE_GUARD = """
import hashlib, json, zipfile
guard = zipfile.ZipFile("/opt/inferfleet/tools/inferfleet.pyz")
sources = [name for name in guard.namelist() if name.startswith("inferfleet/") and name.endswith(".py")]
print(json.dumps({name: hashlib.sha256(guard.read(name)).hexdigest() for name in sources}))
"""


@pytest.fixture
def traffic(fleet):
    with lossless_load(fleet) as running:
        yield running


def hashes(top, *patterns):
    paths = (path for pattern in patterns for path in top.glob(pattern))
    return {str(p.relative_to(top)): sha256_file(p) for p in paths if p.is_file() and "__pycache__" not in p.parts}


def engine_files(fleet, host):
    listing = fleet.shell(host, f"cd {PACKAGES[host]}; find * -type f ! -path '*__pycache__*' -exec sha256sum {{}} +")
    return {name: digest for digest, name in map(str.split, listing.splitlines())}


def test_the_released_version_sets_up_the_fleet_and_upgrades_it(fleet):
    released.succeeds(fleet, "site.yml", **release(fleet, "one"))
    assert released.succeeds(fleet, "site.yml", **release(fleet, "two")).states == dict.fromkeys(HOSTS, "updated")
    assert signatures(fleet) == dict.fromkeys(HOSTS, "two")
    # The guard is made of the package that Ansible imported, which refuses to run another version's roles.
    sources = hashes(released.tree() / "src", "inferfleet/__init__.py", "inferfleet/host/**/*.py")
    for host in HOSTS:
        assert json.loads(fleet.shell(host, f"python3 -c '{HASH_THE_GUARD}'")) == sources


def test_verify_passes_before_any_run(fleet, traffic):
    assert fleet.succeeds("playbooks/verify.yml", **release(fleet, "two")).changed == set()


def test_the_first_run_restarts_nothing_and_the_second_changes_nothing(fleet, traffic):
    before = starts(fleet), fleet.invocation("gateway", "gateway")
    fleet.succeeds("site.yml", **release(fleet, "two"))
    assert fleet.succeeds("site.yml", **release(fleet, "two")).changed == set()
    assert (starts(fleet), fleet.invocation("gateway", "gateway")) == before


def test_the_released_versions_rollout_can_still_be_undone(fleet, traffic):
    assert fleet.succeeds("playbooks/rollback.yml", "-l", "built").states == {"built": "undone"}
    assert signatures(fleet) == {"adopted": "two", "built": "one"}


def test_a_good_release_reaches_both_replicas(fleet, traffic):
    assert fleet.succeeds("site.yml", **release(fleet, "three"), **SHORT_BAKE).states == dict.fromkeys(HOSTS, "updated")
    assert signatures(fleet) == dict.fromkeys(HOSTS, "three")


def test_rollback_returns_each_replica_to_its_own_earlier_release(fleet, traffic):
    assert fleet.succeeds("playbooks/rollback.yml").states == dict.fromkeys(HOSTS, "undone")
    assert signatures(fleet) == {"adopted": "two", "built": "one"}


def test_a_bad_release_stops_at_its_canary(fleet, traffic):
    before = starts(fleet)
    run = fleet.fails("site.yml", **release(fleet, "bad", ANSWER, '"The capital of France is Lyon."'))
    assert "the reply lacks" in run.text
    assert run.states == {"adopted": "rolled back", "built": "staged"}
    assert starts(fleet)["built"] == before["built"]
    assert signatures(fleet) == {"adopted": "two", "built": "one"}


def test_dropping_the_bundles_gives_the_original_files_back(fleet, traffic):
    shipped = hashes(share("standin-0.32.0") / "vllm", "**/*")
    assert all(engine_files(fleet, host)["answer.py"] != shipped["answer.py"] for host in HOSTS)
    assert fleet.succeeds("site.yml", **SHORT_BAKE).states == dict.fromkeys(HOSTS, "updated")
    assert {host: engine_files(fleet, host) for host in HOSTS} == dict.fromkeys(HOSTS, shipped)
    assert signatures(fleet) == dict.fromkeys(HOSTS, "")
