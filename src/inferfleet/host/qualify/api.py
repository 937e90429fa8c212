"""The two steps around a canary's switch: the old release's baseline, and the judgement of the new one."""

from __future__ import annotations

import time
from typing import Collection, Mapping

from ..base.records import now_as_text
from ..base.results import Result
from ..base.vllm_flags import Flags
from ..model.shapes import AdoptedModel, ManagedModel
from ..serve import proof
from ..serve.release import Release
from ..serve.state import HostState
from . import readings, records, verdicts
from .server import Server
from .shapes import Comparison, Figure, Qualification, QualifySettings, figure

# For the speed of a new server that has clients already, as it may where no gateway drains it.
PATIENCE_SECONDS = 20
NO_BAKE = "rollout_accept=bake left out the bake and the later looks"
MEANT_TO_CHANGE_NUMBERS = (
    *("dtype", "quantization", "quantization-param-path", "kv-cache-dtype"),
    *("tokenizer", "hf-overrides", "rope-scaling", "rope-theta"),
)


class Measured(Result):
    drain_timeout: int


class Judged(Result):
    figures: dict[str, list[Figure]]
    summary: str
    fault: str
    died: bool


def baseline(wanted: Mapping[str, QualifySettings], stops: Collection[str], drain_timeout: int) -> Measured:
    """`wanted` has the new release's deployments. Only servers that the switch will stop are asked."""
    state, began, patience = HostState.load(), time.monotonic(), float(drain_timeout)
    old, kept = Release.find(state.current), records.load_baseline(state.current)
    if old is None:
        return {"drain_timeout": drain_timeout}
    found = {}
    for name, settings in wanted.items():
        if name not in stops:
            continue
        before = _predecessor(old, name, settings["models"])
        if before is None or before not in stops:
            found[name] = readings.absent("the deployment is new")
        elif before in state.unproved:
            earlier = kept["readings"].get(name) if kept else None
            found[name] = earlier or readings.absent("an unfinished switch had stopped the old server")
        else:
            server = Server(old, before, patience=patience, spares_clients=True)
            # A client's long prefill would make the server seem down.
            server.wait_for_clients()
            is_up = server.is_alive(ask=True)
            found[name] = readings.of_old(server, settings) if is_up else readings.absent("the old server was down")
            patience = server.patience
    records.save_baseline({"release": old.id, "seconds": time.monotonic() - began, "readings": found})
    return {"changed": True, "drain_timeout": max(0, round(patience))}


def judge(
    release: Release, wanted: Mapping[str, QualifySettings], stops: Collection[str], accepted: list[str]
) -> Judged:
    state, began = HostState.load(), time.monotonic()
    old, kept = Release.find(state.current), records.load_baseline(state.current)
    is_way_back = _is_way_back(Release.find(state.previous), old, release)
    figures, dead = {}, []
    for name in [] if release.is_worker else sorted(set(stops) & set(release.deployments)):
        earlier = kept["readings"].get(name) if kept else None
        comparison = Comparison(
            wanted[name],
            old=earlier or readings.absent("its record is lost" if old else "this is the host's first release"),
            new={},
            intended=_intended(old, release, name) if old else "",
            accepted=accepted,
            is_way_back=is_way_back,
        )
        server = Server(release, name, patience=PATIENCE_SECONDS, spares_clients=False)
        readings.take_new(server, comparison)
        figures[name] = list(verdicts.figures_of(comparison, server.embeds))
        figures[name] += [figure("bake", "accepted", NO_BAKE)] if "bake" in accepted else []
        dead += [server] if server.killed_by else []
    seconds = round(time.monotonic() - began + (kept["seconds"] if kept else 0), 1)
    records.save(
        release,
        Qualification(
            time=now_as_text(),
            replaced=state.current,
            accepted=accepted,
            is_way_back=is_way_back,
            seconds=seconds,
            figures=figures,
        ),
    )
    # On a first install, that goes without saying.
    unmeasured = {
        name: [one for one in own if old and one["check"] in verdicts.DIFFERENCES] for name, own in figures.items()
    }
    refusals = verdicts.texts_of(figures, "refused")
    logs = [str(proof.failure(release, one.unit, f"died in the check of {one.killed_by}.")) for one in dead if refusals]
    return {
        "changed": True,
        "figures": figures,
        "summary": verdicts.summary(figures),
        "fault": "\n".join([*refusals, *logs]),
        "died": bool(dead),
        "warnings": [
            *verdicts.texts_of(figures, "warning", "accepted"),
            *(f"Not measured: {text}" for text in verdicts.texts_of(unmeasured, "not measured")),
        ],
    }


def _is_way_back(previous: Release | None, old: Release | None, new: Release) -> bool:
    """Not twice in a row, or the release that was left could return unchecked."""
    if not (previous and old and previous.identity["inputs"] == new.identity["inputs"]):
        return False
    last = records.load(old)
    return not (last and last["is_way_back"])


def _weights(model: AdoptedModel | ManagedModel) -> object:
    """A chmod or a rebuild restarts the server, but makes no other model."""
    if "manifest" in model:
        return model["manifest"]
    return model["path"], {name: signature[:2] for name, signature in model["signatures"].items()}


def _predecessor(old: Release, name: str, models: Collection[str]) -> str | None:
    renamed = (other for other, deployment in old.deployments.items() if set(models) & set(deployment["models"]))
    return None if old.is_worker else name if name in old.deployments else next(renamed, None)


def _intended(old: Release, new: Release, name: str) -> str:
    before = _predecessor(old, name, new.deployments[name]["models"])
    if before is None:
        return ""
    if _weights(old.model["deployments"][before]) != _weights(new.model["deployments"][name]):
        return "the model"
    ours, theirs = Flags(old.deployments[before]["flags"]).values, Flags(new.deployments[name]["flags"]).values
    changed = {flag.partition(".")[0] for flag in {*ours, *theirs} if ours.get(flag) != theirs.get(flag)}
    return " and ".join(f"--{flag}" for flag in MEANT_TO_CHANGE_NUMBERS if flag in changed)
