"""Each row of the benchmark. A row returns its figures; a list holds the samples of one."""

import json
import re
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lab.calls import remote_calls
from lab.system import LabError, podman

from inferfleet.host.base.files import sha256_file

from . import memory, payloads, results, ways
from .hosts import BASELINE_INSTALLS, DEPLOYMENT, INSTALLS, Hosts
from .payloads import Bundle
from .results import Figures, Reply
from .routing import routing, ttft
from .runs import FOLDER, Command, Timed, cold, new_sockets, timed
from .spread import spread
from .transfer import transfer

# The looks after each wave belong to the bake.
WITHOUT_LOOKS = "--extra-vars=rollout_accept=bake"
BAKE_SECONDS = 5
MODULE_CALL = re.compile(r"^Using module file .*/(\w+)\.py$", re.MULTILINE)
SECONDS_BETWEEN_REQUESTS = 0.04
# A host's systemd takes about five.
INOTIFY_INSTANCES_EACH = 8


@dataclass
class Sitting:
    host_count: int
    fleet_sizes: tuple[int, int]
    repeats: int
    ways: Sequence[str]
    bundle: Bundle = field(default_factory=payloads.bundle)
    is_converged: bool = False

    def __post_init__(self) -> None:
        self.shared = Hosts("shared", self.host_count)

    def converged(self) -> Hosts:
        """The hosts that several rows share, serving the bundle."""
        if not self.is_converged:
            self.shared.start()
            self.shared.set(patch_bundles=[str(self.bundle.folder)])
            cold(ways.site(self.shared))
            _require_deployed(self.shared, self.bundle)
            self.is_converged = True
        return self.shared


def first(sitting: Sitting) -> Figures:
    """The bundle's first deployment, onto hosts that serve without it. Qualifying and the bake are timed apart."""
    hosts, bundle = sitting.shared, sitting.bundle
    hosts.remove()
    hosts.start()
    cold(ways.site(hosts))
    hosts.set(patch_bundles=[str(bundle.folder)])
    runs = {"inferfleet": cold(ways.site(hosts, WITHOUT_LOOKS))}
    _require_deployed(hosts, bundle)
    with _scratch() as scratch:
        changed, _ = payloads.with_one_new_library(bundle, scratch / "bundle")
        hosts.set(patch_bundles=[str(changed.folder)])
        log = cold(ways.site(hosts, WITHOUT_LOOKS, "-vvv")).log.read_text()
        modules = Counter(MODULE_CALL.findall(log))
        calls = {"modules": modules.total(), "ssh": remote_calls(log).total()}
        calls |= {"of_them_leases": modules["inferfleet_lease"], "of_them_qualifying": modules["inferfleet_qualify"]}
    checked = {"rollout_bake_seconds": BAKE_SECONDS, "serve_deployments": {"tiny": DEPLOYMENT}}
    with_checks = _deploy(hosts, bundle, ways.site(hosts, "-e", json.dumps(checked)))
    sitting.is_converged = True
    if "stock" in sitting.ways:
        runs["stock"] = cold(ways.command("stock", hosts, bundle))
        hosts.require_files(bundle.hashes(), BASELINE_INSTALLS)
    if "rolling" in sitting.ways:
        with _scratch() as scratch:
            changed, _ = payloads.with_one_new_library(bundle, scratch / "changed")
            runs["rolling"] = cold(ways.rolling(hosts, changed, scratch))
            hosts.require_files(changed.hashes(), BASELINE_INSTALLS)
    seconds = {way: ways.require_recap(run, hosts, changed=True) for way, run in runs.items()}
    return {
        "first_seconds": {**seconds, "qualified_and_baked": with_checks},
        "first_controller_cpu_seconds": {way: run.cpu_seconds for way, run in runs.items()},
        "first_other_cpu_seconds": {way: run.other_cpu_seconds for way, run in runs.items()},
        "first_calls": {kind: count / len(hosts.names) for kind, count in calls.items()},
    }


def noop(sitting: Sitting) -> Figures:
    """Nothing to change, with an install of real vLLM's size."""
    with Hosts("real-size", sitting.host_count, real_size=True).fresh() as hosts:
        _deploy(hosts, sitting.bundle)
        return _idle_ways(sitting, hosts)


def _idle_ways(sitting: Sitting, hosts: Hosts) -> Figures:
    bundle = sitting.bundle
    for name in hosts.names:
        for install in BASELINE_INSTALLS:
            podman("cp", f"{bundle.files}/.", f"{hosts.container(name)}:{install}")
    seconds, warm_seconds, cpu_seconds = defaultdict(list), defaultdict(list), defaultdict(list)
    with _untouched(hosts, bundle, INSTALLS + BASELINE_INSTALLS):
        for way in results.interleaved(
            [way for way in sitting.ways if way != "rolling"], sitting.repeats, once={"stock"}
        ):
            command = ways.command(way, hosts, bundle)
            with new_sockets() as sockets:
                seconds[way].append(_idle_run(command, hosts, sockets))
                if way in ("inferfleet", "ping"):
                    run = timed(command, sockets)
                    warm_seconds[way].append(ways.require_recap(run, hosts, changed=False))
                    cpu_seconds[way].append(run.cpu_seconds)
    return {"noop_seconds": seconds, "noop_warm_seconds": warm_seconds, "noop_controller_cpu_seconds": cpu_seconds}


def tenfold(sitting: Sitting) -> Figures:
    """Nothing to change, with ten times the files."""
    usual, large_bundle = sitting.converged(), payloads.bundle(times=10)
    with Hosts("tenfold", sitting.host_count).fresh() as large:
        _deploy(large, large_bundle)
        labs, seconds = {"usual": usual, "tenfold": large}, defaultdict(list)
        with _untouched(usual, sitting.bundle, INSTALLS), _untouched(large, large_bundle, INSTALLS):
            for size in results.interleaved(list(labs), sitting.repeats):
                with new_sockets() as sockets:
                    seconds[size].append(_idle_run(ways.site(labs[size]), labs[size], sockets))
            calls = {size: _calls_of_each(hosts) for size, hosts in labs.items()}
    return {"tenfold_seconds": seconds, "tenfold_calls": calls}


def guard(sitting: Sitting) -> Figures:
    """The start guard, with no drift."""
    hosts = sitting.converged()
    with _untouched(hosts, sitting.bundle, INSTALLS):
        return {"guard_seconds": [hosts.restart(hosts.names[0])["guard"] for _ in range(sitting.repeats)]}


def change(sitting: Sitting) -> Figures:
    """The bytes that one changed file costs the host that gets the most."""
    hosts = sitting.converged()
    sitting.is_converged = False
    with _scratch() as scratch:
        changed, size = payloads.with_one_new_library(sitting.bundle, scratch / "bundle")
        before = [hosts.bytes_received(name) for name in hosts.names]
        _deploy(hosts, changed)
        after = [hosts.bytes_received(name) for name in hosts.names]
    uploaded, network = ([new[kind] - old[kind] for old, new in zip(before, after, strict=True)] for kind in (0, 1))
    if min(uploaded) < size - payloads.CODE_BYTES:
        raise LabError(f"the hosts got {uploaded} bytes over SFTP, so the file of {size} came in some uncounted way")
    return {"change_bytes": {"file": size, "uploaded": max(uploaded), "network": max(network)}}


def outage(sitting: Sitting) -> Figures:
    """How long each host gives a gateway's client no answer during an upgrade."""
    with Hosts("outage", max(2, sitting.host_count), gateway=True).fresh() as hosts, _scratch() as scratch:
        _deploy(hosts, sitting.bundle)
        changed, _ = payloads.with_one_new_library(sitting.bundle, scratch / "bundle")
        with _client(hosts) as replies:
            _deploy(hosts, changed)
        silences = results.silences(replies, hosts.names, changed.build)
        engine = [hosts.restart(hosts.names[0])["engine"] for _ in range(sitting.repeats)]
    return {"outage_seconds": {"longest": max(silences), "median": silences, "engine": engine}}


def scale(sitting: Sitting) -> Figures:
    """Nothing to change on many hosts, which are clones of a converged one."""
    needed = INOTIFY_INSTANCES_EACH * max(sitting.fleet_sizes)
    if int(Path("/proc/sys/fs/inotify/max_user_instances").read_text()) < needed:
        raise LabError(f"so many hosts need `sysctl fs.inotify.max_user_instances={needed}`")
    figures = {}
    with Hosts("original", 1, real_size=True).fresh() as original:
        _deploy(original, sitting.bundle)
        with original.as_image() as image:
            few, many = sitting.fleet_sizes
            # One run over many hosts is long enough to even out the noise.
            for kind, count, repeats in (("few", few, sitting.repeats), ("many", many, 1)):
                with Hosts("clones", count, real_size=True).fresh(image) as clones:
                    # The address is part of a host's fingerprint.
                    clones.set(patch_bundles=[str(sitting.bundle.folder)], serve_address=original.names[0])
                    figures[kind] = _idle_fleet(clones, sitting, repeats)
    return {"scale": figures}


def mitogen(sitting: Sitting) -> Figures:
    """site.yml under Mitogen: a new host, an upgrade, and nothing to change."""
    with Hosts("mitogen", 1).fresh() as hosts, _scratch() as scratch:
        changed, _ = payloads.with_one_new_library(sitting.bundle, scratch / "bundle")
        command = ways.site(hosts, env=ways.MITOGEN)
        seconds = {"new": _deploy(hosts, sitting.bundle, command), "upgrade": _deploy(hosts, changed, command)}
        with _untouched(hosts, changed, INSTALLS), new_sockets() as sockets:
            seconds["noop"] = _idle_run(command, hosts, sockets)
    return {"under_mitogen_seconds": seconds}


def huge(sitting: Sitting) -> Figures:
    """The largest process while a 2 GB model shard is delivered, and then a 2 GB library."""
    with Hosts("huge", 1).fresh() as hosts, _scratch() as scratch:
        shard = payloads.huge_model(scratch / "model")
        bundles = [str(sitting.bundle.folder)]
        hosts.set(
            patch_bundles=bundles, serve_deployments={"tiny": {**DEPLOYMENT, "model": {"src": str(shard.parent)}}}
        )
        figures = {"shard": _largest_processes(hosts, scratch)}
        delivered = hosts.shell(hosts.names[0], f"find /var/lib/inferfleet/models -name {shard.name} -printf %h -quit")
        hosts.require_files({shard.name: sha256_file(shard)}, [delivered])

        library = payloads.huge_library(scratch / "library")
        hosts.set(patch_bundles=[*bundles, str(library.folder)])
        figures["library"] = _largest_processes(hosts, scratch)
        _require_deployed(hosts, library)
    return {"huge_megabytes": figures}


ROWS: dict[str, Callable[[Sitting], Figures]] = {
    row.__name__: row
    for row in (first, noop, tenfold, guard, change, outage, mitogen, huge, transfer, spread, scale, routing, ttft)
}


def _deploy(hosts: Hosts, bundle: Bundle, command: Command | None = None) -> float:
    hosts.set(patch_bundles=[str(bundle.folder)])
    seconds = ways.require_recap(cold(command or ways.site(hosts)), hosts, changed=True)
    _require_deployed(hosts, bundle)
    return seconds


def _require_deployed(hosts: Hosts, bundle: Bundle) -> None:
    hosts.require_files(bundle.hashes(), INSTALLS)
    hosts.require_served(bundle)


@contextmanager
def _untouched(hosts: Hosts, bundle: Bundle, folders: list[str], names: list[str] | None = None) -> Iterator[None]:
    before = hosts.require_files(bundle.hashes(), folders, names)
    yield
    if hosts.require_files(bundle.hashes(), folders, names) != before:
        raise LabError("a run that had nothing to change wrote to the bundle's files")
    hosts.require_served(bundle)


def _idle_run(command: Command, hosts: Hosts, sockets: Path) -> float:
    run = timed(command, sockets)
    if command.name != "pyinfra":
        return ways.require_recap(run, hosts, changed=False)
    if run.log.read_text().count("] No changes") != len(hosts.names) * len(BASELINE_INSTALLS):
        raise LabError(f"pyinfra should have found nothing to change in each install; see {run.log}")
    return run.seconds


def _calls_of_each(hosts: Hosts) -> float:
    run = cold(ways.site(hosts, "-vvv"))
    ways.require_recap(run, hosts, changed=False)
    return remote_calls(run.log.read_text()).total() / len(hosts.names)


def _idle_fleet(hosts: Hosts, sitting: Sitting, repeats: int) -> Figures:
    bundle = sitting.bundle
    chosen = ["inferfleet", "ping", *(way for way in ("looks", "survey") if way in sitting.ways)]

    def measure(way: str) -> tuple[Timed, float]:
        command = ways.command(way, hosts, bundle)
        with (
            new_sockets() as sockets,
            memory.peaks(1, pss=lambda: memory.summed_pss(memory.controller_processes(sockets))) as peak,
        ):
            run = timed(command, sockets)
        return run, peak["pss"]

    hosts.wait_for_servers()
    seconds, cpu_seconds, megabytes = defaultdict(list), defaultdict(list), defaultdict[str, float](float)
    with _untouched(hosts, bundle, INSTALLS, [hosts.names[0], hosts.names[-1]]):
        for way in results.interleaved(chosen, repeats):
            run, pss = measure(way)
            seconds[way].append(ways.require_recap(run, hosts, changed=False))
            cpu_seconds[way].append(run.cpu_seconds)
            megabytes[way] = max(megabytes[way], pss)
    return {
        "hosts": len(hosts.names),
        "seconds": seconds,
        "controller_cpu_seconds": cpu_seconds,
        "megabytes": megabytes,
    }


def _largest_processes(hosts: Hosts, scratch: Path) -> dict[str, float]:
    init = hosts.init_pid(hosts.names[0])
    with (
        new_sockets() as sockets,
        memory.peaks(
            0.05,
            controller=lambda: memory.largest_rss(memory.controller_processes(sockets)),
            host=lambda: memory.largest_rss(memory.host_processes(init)),
        ) as peak,
    ):
        run = timed(ways.site(hosts, env={"INFERFLEET_CACHE": str(scratch / "cache")}), sockets)
    ways.require_recap(run, hosts, changed=True)
    return peak


@contextmanager
def _client(hosts: Hosts) -> Iterator[list[Reply]]:
    """Asks through the gateway, one request after another. One that fails, fails the row."""
    replies: list[Reply] = []
    ended = threading.Event()

    def ask() -> None:
        build, host = hosts.ask("gateway", 8080)
        replies.append(Reply(time.monotonic(), host, build))

    def keep_asking() -> None:
        while not ended.wait(SECONDS_BETWEEN_REQUESTS):
            ask()
        # The last host may have come back only just now.
        for _ in hosts.names * 2:
            ask()

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            yield replies
        finally:
            ended.set()
        asking.result()


@contextmanager
def _scratch() -> Iterator[Path]:
    """Not under /tmp, which is often memory."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        yield Path(folder)
