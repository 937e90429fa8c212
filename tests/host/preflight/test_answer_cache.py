"""Cached answers that another inferfleet wrote."""

import json

import pytest

from inferfleet.host.preflight.engine_probe import Cache

ANSWER = {"failures": [], "gaps": []}


@pytest.mark.parametrize(("version", "expected"), [(1, {**ANSWER, "later": 1}), (2, None)])
def test_an_answer_is_read_unless_its_format_is_newer_and_is_replaced_whole(tmp_path, version, expected):
    (tmp_path / "key").write_text(json.dumps({**ANSWER, "later": 1, "format": version}))
    cache = Cache(tmp_path, read_only=False)
    assert cache.get("key") == expected
    cache.put("key", ANSWER)
    assert cache.get("key") == ANSWER
