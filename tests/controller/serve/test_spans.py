"""Deployments that span hosts, from the inventory to the unit."""

import pytest

from inferfleet.controller.base import project
from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release import desired, units
from inferfleet.host.base.errors import FleetError, InputError
from inferfleet.host.base.vllm_flags import Flags
from inferfleet.host.serve import span


def host(name, span=None, deployment=None, **variables):
    keys = {"model": "/m", "span": {"hosts": ["a", "b"], **(span or {})}, **(deployment or {})}
    return {"inventory_hostname": name, "engine_python": "/py", "serve_deployments": {"big": keys}, **variables}


def compile_first(*hosts):
    inventory = {one["inventory_hostname"]: Variables.of(one) for one in hosts}
    return desired.desired_state(Variables.of(hosts[0]), Context((project.ROOT,)), {}, inventory.get)


def pair(**deployment):
    return host("a", deployment=deployment), host("b", deployment=deployment)


@pytest.mark.parametrize(
    ("keys", "tensor", "pipeline", "cards"),
    [
        ({}, None, 2, 1),
        ({"devices": 8}, 8, 2, 8),
        ({"devices": 8, "args": {"tp": 16}}, 16, None, 8),
        ({"devices": 8, "args": {"tp": 4}}, 4, 4, 8),
        ({"devices": 8, "args": {"pp": 1}}, 16, 1, 8),
        ({"devices": [0, 1], "args": {"dp": 2}}, 2, None, 2),
        ({"args": {"tp": 4, "pp": 2}}, 4, 2, 4),
        ({"devices": 8, "args": {"tp": 4, "dp": 4, "data-parallel-size-local": 2}}, 4, None, 8),
    ],
)
def test_the_parallel_sizes_fill_all_members_cards(keys, tensor, pipeline, cards):
    deployment = compile_first(*pair(**keys))["serve"]["deployments"]["big"]
    flags = Flags(deployment["flags"])
    assert (flags.number("tensor-parallel-size"), flags.number("pipeline-parallel-size")) == (tensor, pipeline)
    assert deployment["cards_needed"] == cards


@pytest.mark.parametrize("shortened", ["tensor-parallel", "pipeline-parallel"])
def test_a_shortened_size_keeps_the_released_command(shortened):
    words = compile_first(*pair(devices=2, args={shortened: 2}))["serve"]["deployments"]["big"]["flags"]
    sizes = {word: words[index + 1] for index, word in enumerate(words) if "parallel" in word}
    assert sizes == {f"--{shortened}": "2", "--tensor-parallel-size": "2", "--pipeline-parallel-size": "2"}


def test_only_the_head_has_an_endpoint():
    a, b = host("a", ansible_host="a.invalid"), host("b", serve_span_address="fast.invalid", ansible_host="b.invalid")
    head, worker = compile_first(a, b), compile_first(b, a)
    assert (list(head["fleet"]["endpoints"]), list(worker["fleet"]["endpoints"])) == (["big"], [])
    joined = worker["serve"]["deployments"]["big"]["span"]
    assert (joined["rank"], joined["addresses"]) == (1, ["a.invalid", "fast.invalid"])


TWO_DEPLOYMENTS = {**host("a")["serve_deployments"], "small": {"model": "/m", "port": 8001}}


@pytest.mark.parametrize(
    ("hosts", "message"),
    [
        ([host("a")], "names b, which is not a host of the group inference"),
        ([host("c")], "does not name this host"),
        ([host("a", {"hosts": ["a"]})], "span.hosts: name two or more hosts"),
        ([host("a", {"backnd": "ray"})], "Did you mean backend?"),
        ([host("a"), host("b", engine_python="/other")], "differs from this host in engine_python"),
        ([host("a"), host("b", patch_bundles=["x"])], "differs from this host in patch_bundles"),
        ([host("a"), host("b", serve_api_key="secret")], "in serve_deployments.big.api_key. The"),
        ([host("a"), host("b", {"hosts": ["b", "a"]})], "in serve_deployments.big.span"),
        ([host("a"), host("b", deployment={"devices": 2})], "in serve_deployments.big.devices"),
        ([host("a"), host("b", serve_deployments={})], "in having serve_deployments.big"),
        ([host("a"), host("b", serve_user="root")], "names b, whose variables are wrong"),
        ([host("a"), host("b", serve_address="a")], "several hosts at a"),
        ([host("a", serve_deployments=TWO_DEPLOYMENTS)], "runs nothing else"),
        (pair(args={"node_rank": 1}), "`span` sets the flag node-rank"),
        (pair(args={"dp": 2, "data-parallel-start-rank": 1, "headless": True}), "headless, data-parallel-start-rank."),
        (pair(args={"dp": 4, "data-parallel-size-local": 1}), "take equal parts of the data-parallel-size, 4"),
        (pair(args={"dp": 2, "dpn": 0}), "data-parallel-rank gives each host an API"),
        (pair(host="127.0.0.1"), "`host` cannot be 127.0.0.1"),
        (pair(port=29501), "are both 29501"),
        (pair(args={"tp": 3}), "multiply to 3, which does not suit 2 hosts"),
        (pair(devices=8, args={"tp": 4, "pp": 2}), "multiply to 8, which does not suit 2 hosts with 8"),
    ],
)
def test_a_mistake_is_named(hosts, message):
    with pytest.raises(InputError) as raised:
        compile_first(*hosts)
    assert message in str(raised.value)


NETWORK = span.Network(["192.0.2.1", "192.0.2.2"], "ib0")


def planned(rank, env=None, **keys):
    hosts = [host(name, keys, {"env": env or {}}) for name in ("ab", "ba")[rank]]
    deployment = compile_first(*hosts)["serve"]["deployments"]["big"]
    env = span.environment("big", deployment, NETWORK, {"interface_variables": ["HCCL_SOCKET_IFNAME"]})
    deployment |= {"env": env, "cards": [0], "command": ["/py", "-m", "vllm.entrypoints.cli.main", "serve", "/m"]}
    return deployment | span.join("big", deployment, NETWORK, None)


def test_an_engine_without_nnodes_gets_each_hosts_own_data_parallel_ranks(monkeypatch):
    monkeypatch.setattr(span, "features", lambda *_: {"nnodes": False, "ranks": True, "ray": True})

    def added(*names, **more):
        hosts = [host(name, deployment={"args": {"dp": 4}}) for name in names]
        deployment = compile_first(*hosts)["serve"]["deployments"]["big"]
        deployment |= {"command": ["py", "-m", "cli", "serve"], "cards": []}
        return " ".join(span.join("big", deployment, NETWORK, "a service", **more)["command"][5:])

    both = "mp --data-parallel-size-local 2 --data-parallel-address 192.0.2.1 --data-parallel-rpc-port 29501"
    assert (added("a", "b"), added("b", "a")) == (both, f"{both} --headless --data-parallel-start-rank 2")
    assert added("a", "b", on_ray=True) == "ray"


def test_only_the_head_gets_the_count_of_api_servers():
    def command(*names):
        hosts = [host(name, deployment={"args": {"dp": 2, "api-server-count": 2}}) for name in names]
        deployment = compile_first(*hosts)["serve"]["deployments"]["big"]
        return Flags(span.join("big", deployment | {"command": deployment["flags"]}, NETWORK, None)["command"])

    assert [command(*names).number("api-server-count") for names in ("ab", "ba")] == [2, None]
    assert command("b", "a").number("data-parallel-size") == 2


def files_of(deployment):
    plan = {"deployments": {"big": deployment}, "user": "inferfleet", "tool_python": "/py", "watchdog_seconds": 0}
    files = units.release_files(plan, {"big": {}}, project.ROOT / "roles/serve/templates")
    return {path.rpartition(".")[2]: file["text"] for path, file in files.items()}


def test_the_firewall_is_open_only_at_the_heads_api():
    head, worker = files_of(planned(0)), files_of(planned(1))
    assert "tcp sport 8000 accept" in head["nft"]
    assert "8000" not in worker["nft"]
    assert ("--headless" in head["service"], "--headless" in worker["service"]) == (False, True)
    assert 'Environment="HCCL_SOCKET_IFNAME=ib0"' in worker["service"]
    assert 'Environment="VLLM_HOST_IP=192.0.2.2"' in worker["service"]


def test_another_interface_needs_the_firewall_off():
    with pytest.raises(FleetError, match="sets NCCL_SOCKET_IFNAME, but the group's firewall"):
        planned(0, {"NCCL_SOCKET_IFNAME": "ib"})
    files = files_of(planned(0, {"NCCL_SOCKET_IFNAME": "ib"}, firewall=False))
    assert list(files) == ["service"]
    assert '"NCCL_SOCKET_IFNAME=ib"' in files["service"]
    assert "nft" not in files["service"]


def test_a_member_at_a_loopback_address_is_refused():
    with pytest.raises(FleetError, match="Set serve_span_address on b"):
        span.find_network({"hosts": ["a", "b"], "addresses": ["a.invalid", "127.0.0.1"], "rank": 0})
