import os
import tempfile
from pathlib import Path

import pytest
from host.preflight.rig import Rig

from inferfleet.host.base import layout
from inferfleet.host.preflight import api, resources
from inferfleet.host.serve import paths, release, state


@pytest.fixture
def rig(monkeypatch):
    """In a folder that the service's user can enter, unlike pytest's."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="inferfleet 测试,") as name:
        top = Path(name).resolve()
        top.chmod(0o755)
        monkeypatch.setattr(layout, "PATCH_STATE", top / "state/patch")
        monkeypatch.setattr(api, "ANSWERS", top / "state/preflight")
        monkeypatch.setattr(state, "PATH", top / "state/host.json")
        monkeypatch.setattr(release, "FOLDER", top / "state/releases")
        monkeypatch.setattr(paths, "UNITS", top / "units")
        # This machine's own disk and shared memory are no part of most tests.
        monkeypatch.setattr(resources, "MIN_CACHE_GIB", 0)
        monkeypatch.setattr(resources, "MIN_SHARED_GIB", 0)
        yield Rig(top)
    os.umask(umask)
