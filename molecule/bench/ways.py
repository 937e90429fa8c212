"""Ours and the baselines as commands. All of Ansible's have the project's ansible.cfg and the lab's SSH settings."""

import json
import os
import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from lab.containers import KEY
from lab.fleet import RECAP
from lab.system import LabError

from .hosts import BASELINE_INSTALLS, INSTALLS, Hosts
from .payloads import Bundle
from .runs import Command, Timed

NAMES = ("inferfleet", "ping", "looks", "survey", "rolling", "stock", "mitogen", "pyinfra")
BASELINES = Path(__file__).with_name("baselines")
MITOGEN = {
    "ANSIBLE_STRATEGY": "mitogen_linear",
    "ANSIBLE_STRATEGY_PLUGINS": f"{sysconfig.get_path('purelib')}/ansible_mitogen/plugins/strategy",
}


def site(hosts: Hosts, *arguments: str, env: Mapping[str, str] | None = None) -> Command:
    return Command("inferfleet", _playbook(hosts, "site.yml", *arguments), env or {})


def command(way: str, hosts: Hosts, bundle: Bundle) -> Command:
    data = {"bench_files": str(bundle.files), "bench_folders": BASELINE_INSTALLS}
    match way:
        case "inferfleet":
            return site(hosts)
        case "ping" | "survey":
            return Command(way, _playbook(hosts, str(BASELINES / f"{way}.yml")))
        case "looks":
            looks = json.dumps({"bench_watched": hosts.watched_trees(), "bench_installs": INSTALLS})
            return Command(way, _playbook(hosts, str(BASELINES / "looks.yml"), "-e", looks))
        case "pyinfra":
            return Command(way, ["pyinfra", "--yes", _pyinfra_inventory(hosts, data), str(BASELINES / "sync.py")])
        case _:
            argv = _playbook(hosts, str(BASELINES / "copy.yml"), "-e", json.dumps(data))
            return Command(way, argv, MITOGEN if way == "mitogen" else {})


def rolling(hosts: Hosts, bundle: Bundle, scratch: Path) -> Command:
    archive = shutil.make_archive(str(scratch / "bundle"), "tar", bundle.files)
    data = json.dumps({"bench_archive": archive, "bench_folders": BASELINE_INSTALLS})
    return Command("rolling", _playbook(hosts, str(BASELINES / "rolling.yml"), "-e", data))


def require_recap(run: Timed, hosts: Hosts, *, changed: bool) -> float:
    """Each host must be in Ansible's recap, and have changed or not. Returns the run's seconds."""
    changes = {host: int(count) for host, count, _, _ in RECAP.findall(run.log.read_text())}
    if wrong := [name for name in hosts.names if name not in changes or bool(changes[name]) != changed]:
        raise LabError(f"{', '.join(wrong)} should have been {'changed' if changed else 'unchanged'}; see {run.log}")
    return run.seconds


def _playbook(hosts: Hosts, *arguments: str) -> list[str]:
    return ["ansible-playbook", "-i", str(hosts.inventory), *arguments]


def _pyinfra_inventory(hosts: Hosts, data: Mapping[str, object]) -> str:
    common = {
        **data,
        "ssh_hostname": "127.0.0.1",
        "ssh_user": "lab",
        "ssh_key": str(KEY),
        "ssh_allow_agent": False,
        "ssh_look_for_keys": False,
        "ssh_config_file": os.devnull,
        "ssh_known_hosts_file": os.devnull,
        "ssh_strict_host_key_checking": "no",
    }
    path = hosts.inventory.with_suffix(".py")
    path.write_text(f"inference = {[(name, {**common, 'ssh_port': hosts.port(name, 22)}) for name in hosts.names]}\n")
    return str(path)
