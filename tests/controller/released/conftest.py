import pytest
from host.released.machine import made_up


@pytest.fixture
def machine(tmp_path):
    with made_up(tmp_path) as made:
        yield made
