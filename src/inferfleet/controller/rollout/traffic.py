"""A switched host's error rate, from the gateways' counters, against that of its peers."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...host.gateway.counters import Counter
from ...host.qualify.shapes import Figure, figure

# Small, since a rollout of a large fleet asks hundreds of times.
CHANCE = 1e-5
Counters = Mapping[str, Sequence[Counter]]
"""By gateway."""


@dataclass(frozen=True)
class Rate:
    requests: int
    errors: int

    @classmethod
    def of(cls, counters: Iterable[Counter]) -> Rate:
        pairs = [(one["requests"], one["errors"]) for one in counters]
        errors = sum(errors for _, errors in pairs)
        # A request that began before the first count may fail after it.
        return cls(max(errors, sum(requests for requests, _ in pairs)), errors)

    @property
    def share(self) -> float:
        return self.errors / self.requests

    def __str__(self) -> str:
        return f"{self.errors} of {self.requests} requests ({self.share:.1%})"


def judge(
    host: str, before: Counters, now: Counters, switched: Collection[str], baking: bool
) -> dict[str, list[Figure]]:
    """For each deployment of `host`. Peers serve the same model and are not `switched`."""
    window = [one for name, counters in now.items() if name in before for one in _since(counters, before[name])]
    figures = {}
    for deployment in sorted({one["deployment"] for one in window if one["host"] == host}):
        own = [one for one in window if (one["host"], one["deployment"]) == (host, deployment)]
        models = {one["model"] for one in own}
        peers = Rate.of(one for one in window if one["model"] in models and one["host"] not in (host, *switched))
        if peers.requests or not baking:
            figures[deployment] = [_compare(Rate.of(own), peers, "its peers")]
        else:
            history = Rate.of(one for counters in before.values() for one in counters if one["model"] in models)
            figures[deployment] = [_compare(Rate.of(own), history, "the release before it")]
    return figures


def _since(counters: Sequence[Counter], before: Sequence[Counter]) -> Iterator[Counter]:
    """A reload begins at zero, in a new process."""
    earlier = {_source(old): old for old in before}
    for now in counters:
        old = earlier.get(_source(now))
        if old and old["requests"] <= now["requests"]:
            yield {**now, "requests": now["requests"] - old["requests"], "errors": now["errors"] - old["errors"]}
        else:
            yield now


def _source(counter: Counter) -> frozenset[object]:
    return frozenset(item for item in counter.items() if item[0] not in ("requests", "errors"))


def _compare(own: Rate, others: Rate, who: str) -> Figure:
    if not own.requests:
        return figure("errors", "not measured", "errors: no request came through a gateway")
    if not others.requests and own.errors:
        return figure("errors", "not measured", f"errors: {own} failed, and there is nothing to compare that with")
    if not others.requests:
        return figure("errors", "passed", f"errors: {own} failed", 0)
    limit = _most_by_chance(own, others) / own.requests
    text = f"errors: {own} failed here, against {others} on {who}, and the limit is {limit:.1%}"
    return figure("errors", "refused" if own.share > limit else "passed", text, own.share, limit)


def _most_by_chance(own: Rate, others: Rate) -> int:
    """Of all the errors, how many may fall to one host that is like the others. This is Fisher's exact test."""
    errors, tail = own.errors + others.errors, 0.0
    ways = _log_choose(own.requests + others.requests, errors)
    for count in range(min(errors, own.requests), max(0, errors - others.requests), -1):
        tail += math.exp(_log_choose(own.requests, count) + _log_choose(others.requests, errors - count) - ways)
        if tail >= CHANCE:
            return count
    return max(0, errors - others.requests)


def _log_choose(whole: int, part: int) -> float:
    return math.lgamma(whole + 1) - math.lgamma(part + 1) - math.lgamma(whole - part + 1)
