import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from inferfleet.host.serve import probes, watchdog
from inferfleet.host.serve.client import Client, TimedOut

TOOL_CALL = "choices.0.message.tool_calls.0.function.name"
REPLY = {"choices": [{"message": {"content": "巴黎 is Paris.", "tool_calls": [{"function": {"name": "weather"}}]}}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.tokens += self.server.tokens_each_look
        self.reply(self.server.status, f'vllm:{self.server.metric}{{model_name="a b"}} {self.server.tokens}.0\n')

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request.get("hang"):
            self.server.ended.wait()
        else:
            self.reply(request.get("status", 200), request.get("body", json.dumps(REPLY)))

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.tokens, running.tokens_each_look, running.ended = 0, 0, threading.Event()
        running.metric, running.status = "generation_tokens_total", 200
        running.client = Client("0.0.0.0", running.server_port)
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.ended.set()
        running.shutdown()


def probe(**keys):
    checks = {"expect": [], "reject": [], "matches": None, "fields": {}, "max_seconds": 30}
    return {"path": "/v1/chat/completions", "request": {"model": "m"}, **checks, **keys}


def thinking(field):
    return {"body": json.dumps({"choices": [{"message": {"content": None, field: "!!!!"}, "finish_reason": "length"}]})}


def test_a_right_reply_passes_every_kind_of_assertion(server):
    right = probe(expect=["巴黎"], reject=["Lyon"], matches=r"Paris\.$", fields={TOOL_CALL: "weather"})
    assert probes.run_probe(server.client, right) == "巴黎 is Paris."


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"expect": ["Lyon"]}, "lacks 'Lyon'. The reply was: 巴黎 is Paris."),
        ({"reject": ["Paris"]}, "holds 'Paris'"),
        ({"matches": "^Paris"}, "does not match"),
        ({"fields": {TOOL_CALL: "time"}}, "is 'weather', not 'time'"),
        ({"fields": {"usage.total": 1}}, "usage.total is missing"),
        ({"request": {"status": 500, "body": "bad op"}}, "gave status 500: bad op"),
        ({"request": {"body": "<html>"}}, "did not answer in JSON"),
        ({"request": {"body": "{}"}}, "holds no completion"),
        ({"request": thinking("reasoning"), "reject": ["!!!"]}, "holds '!!!'"),
        ({"request": thinking("reasoning_content"), "reject": ["!!!"]}, "holds '!!!'"),
        ({"request": thinking("reasoning"), "expect": ["Paris"]}, "lacks 'Paris', and was cut off at max_tokens"),
    ],
)
def test_a_wrong_reply_is_named(server, keys, message):
    with pytest.raises(probes.WrongAnswer, match=message):
        probes.run_probe(server.client, probe(**keys))


@pytest.mark.parametrize("request_", [{"hang": True}, {"status": 503}, {"status": 429}])
@pytest.mark.parametrize(
    ("metric", "progress", "verdict"),
    [
        ("generation_tokens_total", 5, probes.Busy),
        ("kv_cache_usage_perc", 1, probes.Busy),
        ("kv_cache_usage_perc", -1, probes.Busy),
        ("generation_tokens_total", 0, probes.Undecided),
        ("no_counter", 5, probes.Undecided),
    ],
)
def test_a_healthy_server_without_time_for_us_is_never_called_dead(server, request_, metric, progress, verdict):
    server.metric, server.tokens_each_look = metric, progress
    with pytest.raises(verdict):
        probes.check_liveness(server.client, probe(request=request_, max_seconds=0.1))


def test_a_silent_server_that_fails_its_health_check_is_dead(server):
    server.status = 503
    with pytest.raises(TimedOut):
        probes.check_liveness(server.client, probe(request={"hang": True}, max_seconds=0.1))


@pytest.mark.parametrize(
    ("looks", "alive_at", "loaded"),
    [
        ([("one", False, None), ("one", False, None)], 0, False),
        ([("one", True, 5), ("one", False, 5), ("one", False, None), ("one", False, 5)], 0, True),
        ([("one", True, 5), ("one", False, None), ("one", False, 9)], 2, True),
        ([("one", True, 5), ("two", False, None)], 1, False),
    ],
    ids=["loading", "frozen", "busy", "restarted"],
)
def test_the_watchdog_knows_when_a_server_last_showed_life(looks, alive_at, loaded):
    seen = None
    for now, (invocation, answers, tokens) in enumerate(looks):
        seen = watchdog.observe(seen, invocation, now, answers=answers, tokens=tokens)
    assert (seen["alive_at"], seen["loaded"]) == (alive_at, loaded)


def test_a_server_that_is_slow_even_to_say_that_it_is_healthy_is_in_doubt(monkeypatch):
    monkeypatch.setattr(Client.send, "__defaults__", (None, 0.05))
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(probes.Undecided):
        probes.check_liveness(Client("127.0.0.1", silent.getsockname()[1]), probe(max_seconds=0.05))
