from pathlib import Path

import pytest

from inferfleet.controller.base.schema import Context
from inferfleet.controller.base.variables import Variables
from inferfleet.controller.release import desired
from inferfleet.controller.settings import flags, serve
from inferfleet.host.base.errors import InputError

PROJECT = Path(__file__).parents[3]


def compile_host(gateway_keys=None, **variables):
    values = {"inventory_hostname": "a.invalid", "engine_python": "/usr/bin/python3", **variables}
    return desired.desired_state(Variables.of(values), Context((PROJECT,)), gateway_keys or {})


def one(**keys):
    return {"serve_deployments": {"qwen": {"model": "/models/q", **keys}}}


def two(first, second):
    return {"serve_deployments": {"a": {"model": "/m", **first}, "b": {"model": "/m", "port": 8001, **second}}}


def share(part, cards=(0,)):
    return {"devices": list(cards), "args": {"gpu_memory_utilization": part}}


HEAD_OF_FOUR = {"tp": 4, "dp": 4, "data-parallel-size-local": 2, "data-parallel-address": "192.0.2.1"}


def test_deployments_share_a_card_while_each_cards_shares_fit():
    variables = two(share(0.6), share("0.25", [0, 1]))
    variables["serve_deployments"]["c"] = {"model": "/m", "port": 8002, **share(0.7, [1])}
    compile_host(**variables)
    variables["serve_deployments"]["c"] |= share(0.2)
    with pytest.raises(InputError, match=r"all use card 0, and their gpu-memory-utilization adds up to 1\.05"):
        compile_host(**variables)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (one(prot=1), "serve_deployments.qwen.prot: unknown key. Did you mean port?"),
        (one(probes=[{"prompt": "a", "expects": "b"}]), "qwen.probes.0.expects: unknown key. Did you mean expect?"),
        (one(model={"hub": "a/b", "revison": "c"}), "qwen.model.revison: unknown key. Did you mean revision?"),
        ({"driver_installer": {"src": "a", "sha265": "b"}}, "driver_installer.sha265: unknown key"),
        ({"patch_bundle": ["a"]}, "patch_bundle: inferfleet has no such variable. Did you mean patch_bundles?"),
        (two({"port": 8001}, {}), "serve_deployments.a and serve_deployments.b both use port 8001"),
        (two({"devices": [0, 1]}, {"devices": [1]}), "serve_deployments.a and serve_deployments.b both use card 1"),
        (two(share(0.6), {"devices": [0]}), "or state each one's share in `args`"),
        (two(share(0.7), share(0.3)), "their gpu-memory-utilization adds up to 1. Keep the sum under 1"),
        (one(devices=8, args=HEAD_OF_FOUR), "with `span: {hosts: [HEAD, WORKER]}`. Remove data-parallel-address from"),
        (one(args={"headless": True, "dp": 2}), "one host's part of a deployment across hosts"),
        (one(devices=[1, 1]), "names a card twice"),
        (one(devices=2, args={"tp": 4}), "need 4 cards, but `devices` has 2"),
        (one(devices=2, args={"tensor-parallel": 4}), "need 4 cards, but `devices` has 2"),
        (one(args={"tp": 0}), "tp must be a whole number of at least 1"),
        (one(devices=2, args={"dp": 4, "dpl": "two"}), "dpl must be a whole number of at least 0"),
        (one(args={"api_key": "x"}), "api_key cannot be a flag here"),
        (one(args={"max_num_seqs": 1, "--max-num-seqs": 2}), "max-num-seqs is given twice"),
        (one(env={"A": True}), "qwen.env.A: YAML read this as a boolean"),
        (one(systemd={"Nice": "1\nUser=root"}), "must be one line"),
        (one(forbid_log=["("]), "is not a regular expression"),
        (one(probes=[{"expect": "a"}]), "give either `prompt` or a whole `request`"),
        ({"serve_user": "root"}, "servers run unprivileged"),
        ({"rollout_min_ready": 0}, "rollout_min_ready: give a count of at least 1"),
    ],
)
def test_a_mistake_is_named(variables, message):
    with pytest.raises(InputError) as raised:
        compile_host(**variables)
    assert message in str(raised.value)


def test_the_mistakes_of_all_roles_come_together():
    with pytest.raises(InputError, match=r"(?s)patch_bundles.*qwen\.prot"):
        compile_host(**one(prot=1), patch_bundles=["no-such-bundle"])


@pytest.mark.parametrize(
    ("devices", "args", "cards", "words"),
    [
        (None, {"tensor-parallel": 2}, 2, "--tensor-parallel 2"),
        (2, {"tensor-parallel": 2}, 2, "--tensor-parallel 2 --tensor-parallel-size 2"),
        (4, {"tensor-parallel": 2}, 4, "--tensor-parallel 2 --tensor-parallel-size 2"),
        (4, {"pipeline-parallel": 2}, 4, "--tensor-parallel-size 2"),
    ],
)
def test_a_shortened_size_counts_as_it_does_for_vllm(devices, args, cards, words):
    compiled = compile_host(**one(devices=devices, args=args))["serve"]["deployments"]["qwen"]
    assert (compiled["cards_needed"], " ".join(compiled["flags"]).partition(" qwen ")[2]) == (cards, words)


def test_a_users_own_variable_may_share_a_prefix():
    assert compile_host(model_root="/m", driver_versions={}, driver_version=None)["serve"]["deployments"] == {}


def test_secrets_change_the_identity_but_are_not_in_the_desired_state():
    states = [
        compile_host(
            **one(env={"HF_TOKEN": "hf_x", "https_proxy": "http://a:b@p.invalid", "MAX_TOKENS": 5}), serve_api_key=key
        )
        for key in ("k-1", "k-2")
    ]
    assert states[0]["identity"]["inputs"] != states[1]["identity"]["inputs"]
    assert "k-1" not in str(states[0])
    assert states[0]["serve"]["deployments"]["qwen"]["env"] == {"MAX_TOKENS": "5"}


def test_an_address_is_in_the_fingerprint_but_hosts_share_a_canary():
    first, second = (compile_host(**one(env={"IP": ip}), serve_address=ip)["identity"] for ip in ("a", "b"))
    assert first["kind"] == second["kind"]
    assert compile_host(**one(env={"IP": "a"}), serve_address="b")["identity"]["fingerprint"] != first["fingerprint"]


def test_a_refused_key_is_not_repeated():
    with pytest.raises(InputError, match="printable ASCII") as raised:
        compile_host(serve_api_key="top secret")
    assert "top secret" not in str(raised.value)


def test_how_a_rollout_is_conducted_is_no_part_of_the_release():
    conduct = {"rollout_allow_downtime": True, "driver_reboot": True, "serve_takeover": True}
    assert compile_host(**one(min_ready=2), **conduct)["identity"] == compile_host(**one())["identity"]


@pytest.mark.parametrize(
    "adapters", ["sql=/a", ["sql=/a"], [{"name": "sql", "path": "/a"}], ['{"name": "sql", "path": "/a=1"}']]
)
def test_a_lora_adapter_is_a_model_of_the_fleet(adapters):
    state = compile_host(**one(args={"lora-modules": adapters}))
    deployment = state["serve"]["deployments"]["qwen"]
    assert deployment["models"] == state["fleet"]["endpoints"]["qwen"]["models"] == ["qwen", "sql"]
    assert deployment["flags"][-2:] == ["--served-model-name", "qwen"]


@pytest.mark.parametrize("adapter", ["/a", "=/a", {"path": "/a"}])
def test_a_lora_adapter_without_a_name(adapter):
    with pytest.raises(InputError, match=r"lora-modules.*NAME=PATH"):
        compile_host(**one(args={"lora-modules": [adapter]}))


def test_a_gateways_key_must_guard_the_hosts_too():
    with pytest.raises(InputError, match="qwen must have the key that the gateway gw demands"):
        compile_host({"gw": "k-1"}, **one())
    assert compile_host({"gw": "k-1"}, **one(api_key="k-1"))["serve"]["deployments"]["qwen"]["keyed"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ({"--max_model_len": 8}, ["--max-model-len", "8"]),
        ({"enforce-eager": True, "seed": None}, ["--enforce-eager"]),
        ({"enable-prefix-caching": False, "no-x": False}, ["--no-enable-prefix-caching"]),
        ({"rope-scaling": {"factor": 4.0}}, ["--rope-scaling", '{"factor": 4.0}']),
        ({"compilation_config.use_inductor": "true"}, ["--compilation-config.use_inductor", "true"]),
        ({"lora-modules": ["a=/a", "b=/b"]}, ["--lora-modules", "a=/a", "b=/b"]),
        ({"middleware": ["a.A", "b.B"]}, ["--middleware", "a.A", "--middleware", "b.B"]),
        ({"max-model-len": -1}, ["--max-model-len=-1"]),
    ],
)
def test_flags(args, words):
    assert flags.command_line(flags.normalise(args)) == words


@pytest.mark.parametrize(
    ("keys", "cards", "tensor"),
    [({"devices": 4}, 4, "4"), ({"devices": 4, "args": {"pp": 2}}, 4, "2"), ({"args": {"tp": 2, "pp": 2}}, 4, "2")],
)
def test_cards_and_tensor_parallelism_imply_each_other(keys, cards, tensor):
    deployment = compile_host(**one(**keys))["serve"]["deployments"]["qwen"]
    words = deployment["flags"]
    assert (deployment["cards_needed"], words[words.index("--tensor-parallel-size") + 1]) == (cards, tensor)


@pytest.mark.parametrize(
    "name", ["PGPASSWORD", "OPENAI_APIKEY", "MYSQL_PASSWD", "NGROK_AUTHTOKEN", "S3_SECRETKEY", "CLIENTSECRET"]
)
def test_a_secrets_name_needs_no_underscore(name):
    public = {"PROXY_BYPASS": "a", "MAX_TOKENS": "5", "CACHE_SORTKEY": "b"}
    settings = serve.Settings.model_validate({"deployments": {"chat": {"model": "/m"}}, "env": {name: "x", **public}})
    assert settings.secrets() == {"chat": {name: "x"}}
