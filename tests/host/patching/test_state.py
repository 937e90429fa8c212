import json

import pytest

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import api


@pytest.mark.parametrize("where", ["top", "install"])
def test_an_unknown_key_is_named_and_nothing_changes(host, where):
    host.apply(host.copy("vllm/data.txt", "added"))
    path, before = host.state / "state.json", host.snapshot()
    record = json.loads(path.read_text())
    (record if where == "top" else record["installs"][str(host.first)])["surprise"] = 1
    path.write_text(json.dumps(record))
    with pytest.raises(FleetError, match=r"state\.json .*surprise"):
        api.revert(host.state)
    assert host.snapshot() == before
