"""Requests and errors, as a real HAProxy counts them."""

import openai
import pytest

from inferfleet.host.gateway import counters


def test_answers_and_broken_replies_are_counted_until_a_reload(gateway, engines):
    gateway.serve(engines[0], "模型 a")
    gateway.answer("模型 a")
    with pytest.raises(openai.InternalServerError):
        gateway.answer("模型 a", "die")
    [before] = counters.count(gateway.control)["counters"]
    assert (before["host"], before["model"], before["requests"], before["errors"]) == ("a", "模型 a", 2, 1)
    gateway.hook("reload")
    [after] = counters.count(gateway.control)["counters"]
    assert (after["process"] == before["process"], after["requests"]) == (False, 0)


def test_a_gateway_that_is_down_counts_nothing_and_says_so(gateway):
    gateway.kill()
    counted = counters.count(gateway.control)
    assert (counted["counters"], "no counts" in counted["warnings"][0]) == ([], True)
