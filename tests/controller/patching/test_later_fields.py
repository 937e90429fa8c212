"""A compiled bundle is in each release's hash, so a new field in the schema must not show until it is used."""

import json

import pytest
from host.patching.kit import write

from inferfleet.controller.bundle import schema
from inferfleet.controller.bundle.blobs import Blobs
from inferfleet.controller.bundle.compiler import compile_bundle


class LaterScript(schema.Script):
    later: int = 0


class LaterRequires(schema.Requires):
    later: int = 0


class LaterManifest(schema.Manifest):
    requires: LaterRequires = LaterRequires()


@pytest.fixture
def compiled(tmp_path):
    def compile_with(**fields):
        manifest = {"requires": fields, "steps": [{"script": "fix.py", **fields}]}
        return compile_bundle(write(tmp_path / "b", {"bundle.yml": json.dumps(manifest), "fix.py": ""}), Blobs())

    return compile_with


def test_the_first_fields_are_there_with_their_defaults(compiled):
    bundle = compiled()
    assert bundle["requires"] == {"packages": {}, "build": None, "vendor": None}
    # As text, since 600 and 600.0 have different hashes.
    assert json.dumps(bundle["steps"][0]).endswith('"packages": ["vllm"], "from_package": null, "timeout": 600}')


def test_a_later_field_shows_only_when_it_is_set(compiled, monkeypatch):
    before = json.dumps(compiled())
    monkeypatch.setitem(schema.STEPS, "script", LaterScript)
    monkeypatch.setattr(schema, "Manifest", LaterManifest)
    assert json.dumps(compiled()) == json.dumps(compiled(later=0)) == before
    used = compiled(later=1)
    assert used["requires"]["later"] == used["steps"][0]["later"] == 1
