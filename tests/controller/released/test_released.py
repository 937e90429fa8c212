"""Today's controller gives what the released version gave, so an upgrade restarts and rebuilds nothing.

See tests/golden/write.py.
"""

import hashlib
import importlib
import json
import re
import subprocess
from unittest import mock

import pytest
from controller.released import cases
from host.released.machine import golden, golden_files

from inferfleet.controller.supply import cache, hubs, models, sources
from inferfleet.controller.supply.wheels import Resolver
from inferfleet.host.artifacts import signature
from inferfleet.host.files import CHUNK


def without_keys(files):
    """A key reaches a server through a file of hashes, where the released version put it into the environment."""
    if "inferfleet_key_check.py.txt" not in files:
        return files
    plan = json.loads(files["plan.json"])
    texts = {
        name: re.sub(r"(?m)^(VLLM_API_KEY|Environment=INFERFLEET_KEYS)=.*\n", "", text)
        for name, text in files.items()
        if not name.endswith((".keys.txt", "inferfleet_key_check.py.txt", "plan.json"))
    }
    return plan["starts"], {path: one for path, one in plan["files"].items() if not path.endswith(".keys")}, texts


@pytest.mark.parametrize("name", cases.CASES)
def test_it_is_written_as_released(machine, name):
    assert without_keys(cases.CASES[name](machine)) == without_keys(golden_files(name))


def test_every_released_name_can_be_imported():
    missing = []
    for name, members in golden("names.json").items():
        module = importlib.import_module(name)
        missing += [f"{name}.{member}" for member in members if not hasattr(module, member)]
    assert missing == []


@pytest.fixture
def filled_cache(machine):
    """With the released version's notes, and no way to fetch anything."""
    for owner, name in ((hubs.HuggingFace, "listing"), (Resolver, "download"), (subprocess, "run")):
        machine.patch.setattr(owner, name, mock.Mock(side_effect=AssertionError("the note was not used")))
    for name in golden_files("cache_notes"):
        machine.put(f"cache_notes/{name}", cache.root() / name.replace("-", "/"))
    return cache.root()


def test_a_pinned_model_is_read(filled_cache):
    model = models.model_of(cases.HUB_MODEL)
    assert model.manifest == {"config.json": {"sha256": "e" * 64, "size": 2}}
    assert "c" * 40 in model.warnings[0]


def test_a_lock_is_read(filled_cache):
    locked = cases.RESOLVER.lock(["plugin==1.0"], [], [], True)
    assert locked == [{"name": cases.WHEEL, "sha256": hashlib.sha256(b"a wheel").hexdigest()}]


def test_a_packed_source_is_read(machine, filled_cache):
    machine.patch.setattr(cache, "holds", lambda sha256: sha256 == "f" * 64)
    found = sources.archive("https://git.invalid/plugin.git", "d" * 40, "engine_packages[1]")
    assert found == {"name": "d" * 40 + ".tar", "sha256": "f" * 64}


def test_a_noted_checksum_is_read(machine, filled_cache):
    noted = hashlib.sha256(b"a" * (CHUNK + 1)).hexdigest()
    # Other content, so that only the note can give the answer.
    large = cases.large_file(machine, b"b")
    (note,) = filled_cache.glob("checksums/*")
    note.write_text(json.dumps({**json.loads(note.read_text()), "signature": signature(large)}))
    machine.hash_portably()
    assert cache.checksum(large) == noted
