"""Seals that another release of inferfleet wrote."""

import hashlib
import json

import pytest

from inferfleet.host.base import artifacts
from inferfleet.host.base.errors import FleetError

ITEM = artifacts.Item(hashlib.sha256(b"whole").hexdigest(), "file")


@pytest.fixture
def store(tmp_path):
    store = artifacts.Store(tmp_path)
    store.path(ITEM).parent.mkdir()
    store.path(ITEM).write_bytes(b"whole")
    store.seal(ITEM)
    return store


def rewrite_seal(store, **keys):
    (path,) = store.root.glob("*/.*.seal")
    path.write_text(json.dumps({"format": 1, **keys}))


def test_a_seal_with_an_unknown_key_still_saves_hashing(store, monkeypatch):
    rewrite_seal(store, signature=store.sealed(ITEM), later=1)
    monkeypatch.delattr(artifacts, "sha256_file")
    assert store.holds(ITEM, reseal=False)


def test_without_a_signature_the_file_is_hashed_again(store):
    rewrite_seal(store)
    assert store.holds(ITEM, reseal=False)
    store.path(ITEM).write_bytes(b"wrong")
    assert not store.holds(ITEM, reseal=False)


def test_a_seal_in_a_newer_format_is_refused_by_name(store):
    rewrite_seal(store, format=2)
    with pytest.raises(FleetError, match="reads the artifact seal up to format 1"):
        store.holds(ITEM, reseal=False)
