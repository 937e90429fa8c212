"""Files that were patched by hand, which the bundles' result rests on though no step writes them."""

import shutil

import pytest
from host.patching.kit import install, write
from host.patching.test_guard import findings, serve, steps

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import api

BY_HAND = {"ops/attention.py": "SIZES = [256]\n"}


@pytest.mark.parametrize("name", ["ops/attention.py", "ops/__init__.py", "added.py"])
def test_a_reinstall_that_undoes_one_stops_the_start_until_the_next_run(host, name):
    serve(host, host.first.parent)
    path = host.first / name
    if name == "ops/__init__.py":
        path.unlink()
    else:
        path.write_text("BY_HAND = 1\n")
    host.apply(*steps(host))
    state = (host.state / "state.json").read_bytes()
    assert not host.apply(*steps(host))["changed"]
    assert (host.state / "state.json").read_bytes() == state
    assert (findings(host), api.guard(host.state)) == (set(), [])

    shutil.rmtree(host.first)
    install(host.first.parent)
    assert ("hand_patch", str(path)) in findings(host)
    with pytest.raises(FleetError, match=f"refusing to start(.|\n)*{name}"):
        api.guard(host.state)

    assert any(str(path) in note for note in host.apply(*steps(host))["notes"])
    assert (findings(host), api.guard(host.state)) == (set(), [])


def test_one_that_no_service_loads_is_only_a_finding_and_litter_is_none(host):
    serve(host, host.first.parent)
    write(host.second, BY_HAND)
    write(host.first, {"config.py.orig": ""})
    host.apply(*steps(host))
    write(host.second, {"ops/attention.py": "SIZES = [512]\n"})
    (host.first / "config.py.orig").unlink()
    assert (findings(host), api.guard(host.state)) == ({("hand_patch", str(host.second / "ops/attention.py"))}, [])
    host.apply(*steps(host))
    assert findings(host) == set()


def test_one_that_a_step_overwrote_is_watched_once_the_step_is_dropped(host):
    serve(host, host.first.parent)
    write(host.first, BY_HAND)
    host.apply(host.copy("vllm/ops/attention.py", ""))
    assert api.guard(host.state) == []
    host.apply(*steps(host))
    assert findings(host) == set()
    install(host.first.parent)
    assert ("hand_patch", str(host.first / "ops/attention.py")) in findings(host)
