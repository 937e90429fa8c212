"""Pruning the controller's cache."""

import os

from inferfleet.controller.supply import cache, pruning

MODEL = {"provider": "huggingface", "hub": "a/b", "revision": "1", "include": []}
STEP = {"kind": "packages", "requirements": ["a==1"], "wheels": [], "without": []}
HOST = {
    "driver": {"installers": {"driver": {"sha256": "0" * 64}}},
    "engine": {"steps": [STEP, {"kind": "source", "git": {"commit": "c1"}}]},
    "serve": {"deployments": {}, "stopped": {"chat": {**MODEL, "endpoint": None}}},
}


def test_only_old_files_that_the_inventory_does_not_lead_to_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("INFERFLEET_CACHE", str(tmp_path))
    keys = [("models", MODEL), ("sources", "c1"), ("locks", {"requirements": ["a==1"], "wheels": []})]
    keys += [
        ("models", {**MODEL, "revision": "0"}),
        ("sources", "c0"),
        ("locks", {"requirements": ["a"], "wheels": []}),
    ]
    for number, (kind, key) in enumerate(keys, 1):
        cache.pinned(kind, key, lambda number=number: {"sha256": str(number) * 64})
    (tmp_path / "files").mkdir()
    for number in "01234567":
        cache.file_path(number * 64).write_text("xx")
        if number != "7":
            os.utime(cache.file_path(number * 64), (0, 0))

    def left():
        return "".join(sorted(path.name[0] for path in tmp_path.glob("files/*")))

    assert (pruning.prune([HOST], 7, check=True)["bytes"], left()) == (6, "01234567")
    assert (pruning.prune([HOST], 7, check=False)["bytes"], left()) == (6, "01237")
