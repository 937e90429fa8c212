"""Stand-in replicas of the deployment `tiny`, behind the host `gateway`, whose answers tell their release."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import httpx

from .fleet import Fleet
from .traffic import Traffic

KEY = 'lab-key-"$%s\\-0123456789'
QUESTION = {"model": "tiny", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
REAL_QUESTION = {**QUESTION, "model": "smollm2", "max_tokens": 16, "temperature": 0}
ANSWER = '"The capital of France is Paris."'


def release(fleet: Fleet, name: str, old: str = ANSWER, new: str | None = None) -> dict[str, list[str]]:
    """A bundle that makes the engine sign its answer with `name`, unless `new` says what else to do."""
    step = {"replace": "vllm/answer.py", "old": old, "new": new or f'"The capital of France is Paris. {name}"'}
    return {"patch_bundles": [fleet.bundle(name, step)]}


def load(fleet: Fleet) -> Traffic:
    # About a second a request, so that every drain finds some in flight.
    return Traffic(fleet.url("gateway", 8080), KEY, {**QUESTION, "max_tokens": 50, "ignore_eos": True}, "Paris", 6)


@contextmanager
def lossless_load(fleet: Fleet) -> Iterator[Traffic]:
    with load(fleet) as running:
        yield running
    print(f"requests: {len(running.completed)} completed, {len(running.failed)} failed")
    assert running.failed == [], running.failed
    assert len(running.completed) > running.clients


def signatures(fleet: Fleet) -> dict[str, str]:
    """What each replica signs with, asked directly."""
    with httpx.Client(headers={"Authorization": f"Bearer {KEY}"}, trust_env=False) as client:
        urls = {host: fleet.url(host, 8000) + "/v1/chat/completions" for host in _replicas(fleet)}
        replies = {host: client.post(url, json=QUESTION).json() for host, url in urls.items()}
    return {
        host: reply["choices"][0]["message"]["content"].partition("Paris.")[2].strip()
        for host, reply in replies.items()
    }


def starts(fleet: Fleet) -> dict[str, str]:
    return {host: fleet.invocation(host, "tiny") for host in _replicas(fleet)}


def _replicas(fleet: Fleet) -> Iterable[str]:
    return (host for host in fleet.hosts if host != "gateway")
