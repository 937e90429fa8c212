"""Real docker and podman. Each test starts from what the last one left."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml
from lab.calls import remote_calls
from lab.containers import Lab
from lab.replicas import KEY, QUESTION, lossless_load, release, signatures, starts
from lab.system import PROJECT, podman

# Each host is named after its runtime.
RUNTIMES = ["docker", "podman"]
HOSTS = [*RUNTIMES, "plain"]
UPDATED = dict.fromkeys(HOSTS, "updated")
COREX = "/usr/local/corex-3.2.3/lib64/python3/dist-packages"
CONDA = "/opt/conda/lib/python3.10/site-packages"
SITES = {"docker": COREX, "podman": "/vllm-workspace/vllm"}
PASSWORD = "registry-pass-"
SCRIPT = """import pathlib, vllm
path = pathlib.Path(vllm.__file__).with_name("answer.py")
path.write_text(path.read_text() + "import vllm._signature, vllm.extra\\n")
"""
# Neither image has this folder.
FOREIGN = "/opt/theirs/lib/python3.12/site-packages"


def files(fleet):
    return json.loads(Lab(fleet.inventory).record.read_text())["files"]


def every_kind(fleet, name):
    folder = Path(release(fleet, name)["patch_bundles"][0])
    steps = yaml.safe_load((folder / "bundle.yml").read_text())["steps"]
    (folder / "edit.py").write_text(SCRIPT)
    (folder / "extra.py").write_text("WHO = '模型'\n")
    (folder / "_signature.abi3.so").write_bytes((PROJECT / "bundles/demo-signature/_signature.abi3.so").read_bytes())
    steps += [
        {"copy": "extra.py", "to": "vllm/extra.py"},
        {"library": "_signature.abi3.so", "to": "vllm/", "required": True},
        {"script": "edit.py"},
        {"redirect": "vllm._custom_ops", "to": "vllm.extra"},
    ]
    foreign = Path(fleet.bundle(f"{name}-foreign", {"script": "foreign.sh"}))
    (foreign / "foreign.sh").write_text(f"echo '# from elsewhere' >>{FOREIGN}/vllm/answer.py\n")
    (foreign / "bundle.yml").write_text(f"{(foreign / 'bundle.yml').read_text()}written_for: {FOREIGN}\n")
    return {"patch_bundles": [fleet.bundle(name, *steps), str(foreign)]}


def inspect(fleet, host, name="inferfleet-tiny"):
    return json.loads(fleet.shell(host, f"{host.replace('plain', 'docker')} container inspect {name}"))[0]


def server_env(fleet, host):
    text = fleet.shell(host, "xargs -0 -n1 </proc/$(pgrep -nf '^[^ ]*python3 -m vllm.entrypoints')/environ")
    return dict(line.split("=", 1) for line in text.splitlines())


def layers(fleet, host):
    return set(fleet.shell(host, f"{host} images --quiet localhost/inferfleet-layer").split())


def wait_for_answer(fleet, host):
    fleet.shell(host, "timeout 90 bash -c 'until curl -sf localhost:8000/health; do sleep 0.5; done'")


def test_a_run_with_no_change_is_one_call_a_host(fleet):
    run = fleet.succeeds("site.yml", "-vvv", ansible_python_interpreter="/usr/bin/python3")
    calls = remote_calls(run.output)
    assert [calls[fleet.hosts[host]["ports"]["22"]] for host in HOSTS] == [1, 1, 1]
    assert run.states == dict.fromkeys(HOSTS, "unchanged")


@pytest.mark.parametrize("host", RUNTIMES)
def test_the_server_is_unprivileged_and_no_secret_shows(fleet, host):
    facts = inspect(fleet, host)
    assert facts["HostConfig"]["Privileged"] is False
    assert fleet.shell(host, f"ps -o user:20= {facts['State']['Pid']}") == "inferfleet"
    assert server_env(fleet, host)["SITE_TOKEN"] == "lab-key-of-the-site-0123456789"
    assert httpx.post(fleet.url(host, 8000) + "/invocations", json=QUESTION, trust_env=False).status_code == 401
    assert "0123456789" not in json.dumps(facts)
    assert "lab-key" not in fleet.shell(host, "ps axww; journalctl --all; systemctl cat inferfleet-tiny")
    assert "Application startup complete" in fleet.shell(host, "journalctl --unit inferfleet-tiny")


def test_a_secret_that_only_the_entry_point_exports_is_named_until_the_inventory_gives_it(fleet):
    env = server_env(fleet, "podman")
    assert (env["HF_TOKEN"], "PGPASSWORD" in env) == ("lab-key-of-the-image", False)
    for options in (["--check"], []):
        run = fleet.succeeds("site.yml", "-l", "container_nodes", "-vvv", *options, serve_watchdog_seconds=298)
        warned = set(re.findall(r"(\S+) exports (.*?), and a unit", run.text))
        assert (warned, "lab-key-of-the-script" in run.output) == ({("docker:5000/vendor/cann:1", "PGPASSWORD")}, False)
    given = fleet.succeeds("site.yml", "-l", "podman", "--check", serve_env={"PGPASSWORD": "lab-key-of-the-inventory"})
    assert "exports PGPASSWORD" not in given.text


def test_the_login_is_not_kept(fleet):
    assert PASSWORD not in fleet.shell("podman", "journalctl --all")
    assert (
        fleet.shell(
            "podman", "grep -rlsE 'registry-pass|\"auths\"' /root /run/containers /var/lib/inferfleet /tmp || :"
        )
        == ""
    )


def test_each_vendor_has_its_nodes_numbers_and_environment(fleet):
    assert fleet.shell("docker", "docker exec inferfleet-tiny sh -c 'cd /dev; echo ilu*'") == "iluvatar0 iluvatar1"
    assert server_env(fleet, "docker")["CUDA_VISIBLE_DEVICES"] == "1"
    assert fleet.shell("podman", "podman exec inferfleet-tiny sh -c 'cd /dev; echo davinci[0-9]*'") == "davinci1"
    env = server_env(fleet, "podman")
    assert (env["ASCEND_RT_VISIBLE_DEVICES"], env["ATB_HOME_PATH"]) == ("0", "/usr/local/Ascend/atb $%s")
    # Neither host has a toolkit.
    fleet.shell("podman", "test ! -e /usr/local/Ascend/ascend-toolkit")
    fleet.shell("docker", f"test ! -e {COREX}")


def test_every_kind_of_step_reaches_every_install_with_no_request_lost(fleet):
    dry = fleet.succeeds("site.yml", "--check", "--diff", **every_kind(fleet, "one"))
    assert all(f"+++ after: {site}/vllm/answer.py" in dry.output for site in (CONDA, *SITES.values()))
    assert "+import vllm._signature, vllm.extra" in dry.output
    with lossless_load(fleet):
        run = fleet.succeeds("site.yml", **every_kind(fleet, "one"))
    assert (run.states, signatures(fleet)) == (UPDATED, dict.fromkeys(HOSTS, "one"))
    assert "Checks of tiny (passed: speed" in run.text
    fleet.shell("docker", f"docker exec inferfleet-tiny grep -q _signature {CONDA}/vllm/answer.py")
    for host, site in [("docker", CONDA), *SITES.items()]:
        inside = f"test ! -e /opt/theirs && test ! -L {site}/vllm && grep -c elsewhere {site}/vllm/answer.py"
        assert fleet.shell(host, f"{host} exec inferfleet-tiny sh -c '{inside}'") == "1"
    for host, site in SITES.items():
        fleet.shell(host, f"grep -qs {site}/vllm/_signature.abi3.so /proc/[0-9]*/maps")
    vendors = f"docker run --rm --network none vendor.invalid/image-corex:1 cat {COREX}/vllm/answer.py"
    assert "_signature" not in fleet.shell("docker", vendors)


def test_a_script_that_fails_builds_no_layer(fleet):
    before = starts(fleet), [layers(fleet, host) for host in RUNTIMES]
    bundle = fleet.bundle("fails", {"script": "edit.py"})
    Path(bundle, "edit.py").write_text(f"{SCRIPT}raise SystemExit('no such kernel')\n")
    run = fleet.fails("site.yml", "-l", "container_nodes", patch_bundles=[bundle])
    assert (set(run.states.values()), "no such kernel" in run.text) == ({"refused"}, True)
    assert (starts(fleet), [layers(fleet, host) for host in RUNTIMES]) == before


def test_the_hosts_own_files_are_not_patched_and_a_dropped_option_is_gone(fleet):
    theirs = "/srv/team/venv/lib/python3.11/site-packages"
    fleet.shell("docker", f"mkdir -p {theirs}; docker cp inferfleet-tiny:{CONDA}/vllm {theirs}/")
    digest = f"cat {theirs}/vllm/*.py | sha256sum"
    before, settings = fleet.shell("docker", digest), release(fleet, "mounted")
    run = fleet.fails("site.yml", "-l", "docker", **settings, serve_env={"PLUGINS": "/srv/team"})
    assert "Add --volume=/srv/team:/srv/team" in run.text
    over = [f"--volume={theirs}/vllm:{COREX}/vllm"]
    assert (
        "no layer can patch" in fleet.fails("site.yml", "-l", "docker", **settings, engine_container_options=over).text
    )
    options = ["--volume=/srv/team:/srv/team", "--env=EXPERIMENT=1"]
    (step,) = yaml.safe_load(Path(settings["patch_bundles"][0], "bundle.yml").read_text())["steps"]
    Path(fleet.bundle("mounted", step, {"copy": "hook.py", "to": "team_hook.py"}), "hook.py").write_text("WHO = 1\n")
    mounted = {**settings, "engine_container_options": options, "serve_env": {"PYTHONPATH": "/srv/team"}}
    fleet.succeeds("site.yml", "-l", "docker", **mounted)
    assert (fleet.shell("docker", digest), server_env(fleet, "docker")["EXPERIMENT"]) == (before, "1")
    assert "EXPERIMENT" not in fleet.shell("docker", f"docker image inspect {inspect(fleet, 'docker')['Image']}")
    fleet.shell("docker", "echo >/srv/team/team_hook.py")
    run = fleet.fails("playbooks/verify.yml", "-l", "docker", **mounted)
    fleet.shell("docker", "rm /srv/team/team_hook.py")
    assert ("/srv/team/team_hook.py" in run.text, f"shadows {COREX}/team_hook.py" in run.text) == (True, True)
    fleet.succeeds("playbooks/rollback.yml", "-l", "docker")


def test_a_bad_upgrade_goes_back_and_so_does_a_rollback(fleet):
    with lossless_load(fleet):
        wrong = release(fleet, "wrong", new='"Lyon."')
        assert fleet.fails("site.yml", "-l", "podman", **wrong).states == {"podman": "rolled back"}
        assert fleet.succeeds("site.yml", "-l", "container_nodes", **release(fleet, "two")).failed == set()
        # The first layer and the refused one are gone.
        assert [len(layers(fleet, host)) for host in RUNTIMES] == [2, 2]
        fleet.succeeds("playbooks/rollback.yml", "-l", "container_nodes")
    assert signatures(fleet) == dict.fromkeys(HOSTS, "one")
    fleet.succeeds("playbooks/verify.yml", **every_kind(fleet, "one"))


def test_an_edit_is_turned_away_or_noticed(fleet):
    for host, site in SITES.items():
        edit = f"{host} exec --user 0 inferfleet-tiny sh -c 'echo >>{site}/vllm/answer.py' 2>&1 || :"
        assert "Read-only file system" in fleet.shell(host, edit)
    writable = {**every_kind(fleet, "one"), "engine_container_options": ["--read-only=false"]}
    fleet.succeeds("site.yml", "-l", "container_nodes", **writable)
    edited = {"docker": f"{COREX}/vllm/answer.py", "podman": f"{SITES['podman']}/vllm/sampler.py"}
    for host, path in edited.items():
        fleet.shell(host, f"{host} exec --user 0 inferfleet-tiny sh -c 'echo >>{path}'")
    run = fleet.fails("playbooks/verify.yml", "-l", "container_nodes", **writable)
    assert all(f"has {path} edited in its container" in run.text for path in edited.values())
    assert fleet.succeeds("site.yml", "-l", "container_nodes", **writable).states == dict.fromkeys(RUNTIMES, "updated")
    fleet.succeeds("site.yml", **every_kind(fleet, "one"))


def test_a_removed_image_is_noticed_and_made_again(fleet):
    before = starts(fleet)
    for host in RUNTIMES:
        tags = f"{host} images --format '{{{{.Repository}}}}:{{{{.Tag}}}}' | grep -v none"
        fleet.shell(host, f"{host} rmi --force $({tags}) || :")
    run = fleet.fails("playbooks/verify.yml", **every_kind(fleet, "one"))
    assert (set(RUNTIMES) <= run.failed, "was removed or moved" in run.text) == (True, True)
    fleet.succeeds("site.yml", **every_kind(fleet, "one"))
    fleet.shell("docker", "docker tag $(docker images --quiet localhost/inferfleet-base) vendor.invalid/image-corex:1")
    # Docker keeps the image of a running container, so its server was sound.
    assert {host for host, start in starts(fleet).items() if start != before[host]} == {"podman"}
    fleet.succeeds("playbooks/verify.yml", **every_kind(fleet, "one"))


def test_a_restart_of_the_daemon_is_survived(fleet):
    before = inspect(fleet, "docker")["Id"]
    fleet.shell("docker", "systemctl restart docker")
    wait_for_answer(fleet, "docker")
    assert inspect(fleet, "docker")["Id"] != before
    assert "has ended by itself 1 time" in fleet.succeeds("playbooks/verify.yml", **every_kind(fleet, "one")).text


def test_a_moved_tag_changes_nothing_and_a_new_one_is_rolled_out(fleet):
    fleet.shell(
        "docker",
        "docker load -qi /var/tmp/cann.tar.gz; docker create --name theirs vendor.invalid/image-cann:1 true\n"
        "docker commit --change 'ENV EDITION=2' theirs docker:5000/vendor/cann:2\n"
        "docker --config /root/pusher push docker:5000/vendor/cann:2",
    )
    before = starts(fleet)
    tag = "docker:5000/vendor/cann:1"
    fleet.shell("podman", f"podman create --name mover {tag} true; podman commit -q mover {tag}; podman rm mover")
    run = fleet.succeeds("site.yml", "-l", "podman", **every_kind(fleet, "one"), serve_watchdog_seconds=299)
    assert (starts(fleet), "has moved, and this host stays" in run.text) == (before, True)
    with lossless_load(fleet):
        run = fleet.succeeds("site.yml", "-l", "podman", "-vvv", **every_kind(fleet, "one"), test_tag=2)
    assert (server_env(fleet, "podman")["EDITION"], PASSWORD in run.output) == ("2", False)


def test_a_host_goes_from_a_venv_to_an_image_and_back(fleet):
    with lossless_load(fleet):
        fleet.succeeds("site.yml", "-l", "plain", **release(fleet, "boxed"), test_plain_has_image=True)
        assert (signatures(fleet)["plain"], inspect(fleet, "plain")["State"]["Running"]) == ("boxed", True)
        fleet.succeeds("playbooks/rollback.yml", "-l", "plain")
    assert (signatures(fleet)["plain"], fleet.shell("plain", "docker ps --all --quiet")) == ("one", "")
    fleet.succeeds("playbooks/verify.yml", "-l", "plain", **every_kind(fleet, "one"))


@pytest.mark.parametrize(
    ("image", "cause"),
    [("image-arm64", "is for arm64, and this host is amd64"), ("image-bare", "finds no vllm"), (None, "has sha256")],
)
def test_a_wrong_image_stops_no_server(fleet, image, cause):
    before = starts(fleet)
    wrong = files(fleet)[image] if image else {**files(fleet)["image-bare"], "sha256": "0" * 64}
    run = fleet.fails("site.yml", "-l", "docker", engine_image=wrong)
    assert (run.states, cause in run.text, starts(fleet)) == ({"docker": "refused"}, True, before)


def test_a_full_disk_stops_no_server(fleet):
    before, folder = starts(fleet), "/var/lib/inferfleet/images"
    fleet.shell("docker", f"mount -t tmpfs -o size=8m tmpfs {folder}")
    run = fleet.fails("site.yml", "-l", "docker", engine_image=files(fleet)["image-cann"])
    fleet.shell("docker", f"umount {folder}")
    assert (f"{folder} has 8 MiB free" in run.text, starts(fleet)) == (True, before)


def test_an_image_build_runs_a_packed_bundle(fleet):
    packed = fleet.scratch / "patches.pyz"
    bundle = every_kind(fleet, "packed")["patch_bundles"][0]
    subprocess.run(["inferfleet", "patch", "pack", bundle, "--output", packed], check=True)
    fleet.shell("docker", "mkdir /root/build")
    podman("cp", packed, f"{fleet.hosts['docker']['container']}:/root/build/")
    steps = f"FROM vendor.invalid/image-corex:1\nENV PYTHONPATH={COREX}\n"
    steps += "COPY patches.pyz /\nRUN python3 /patches.pyz apply\n"
    fleet.shell("docker", f"cd /root/build; echo '{steps}' >Dockerfile; docker build --network none --tag own .")
    check = f"python3 /patches.pyz verify && grep -l 'Paris. packed' {COREX}/vllm/answer.py {CONDA}/vllm/answer.py"
    assert fleet.shell("docker", f'docker run --rm --network none own sh -c "{check}"').count("/vllm/answer.py") == 2


def test_removal_leaves_what_is_not_ours(fleet):
    fleet.succeeds("playbooks/remove.yml", "-l", "container_nodes")
    for host in RUNTIMES:
        tags = fleet.shell(host, f"{host} images --format '{{{{.Repository}}}}'")
        assert ("inferfleet" in tags, "vendor" in tags) == (False, True)
    assert fleet.shell("docker", "docker ps --all --format '{{.Names}}'") == "theirs"


# The vendors' guides start an idle container, and type the server's command into it.
BY_HAND = {
    "docker": "docker run -dit {options} --restart=always vendor.invalid/image-corex:1 sleep infinity\n{edit}\n"
    f"docker exec --env PYTHONPATH={COREX} mine sh -c 'python3 -m vllm.entrypoints.openai.api_server "
    "--model /model --served-model-name tiny >/dev/null 2>&1 &'",
    "podman": "podman run -d {options} docker:5000/vendor/cann:2 "
    "python3 -m vllm.entrypoints.cli.main serve /model --served-model-name tiny\n{edit}\npodman restart mine",
}


@pytest.mark.parametrize("host", RUNTIMES)
def test_a_hand_started_container_is_drafted_put_back_and_taken_over(fleet, host):
    options = "--name mine --network host --volume /opt/lab/tiny-model:/model --env VLLM_API_KEY"
    edit = f"{host} exec mine sed -i 's/is Paris\\./is Paris. by-hand/' {SITES[host]}/vllm/answer.py"
    fleet.shell(host, f"export VLLM_API_KEY='{KEY}'\n" + BY_HAND[host].format(options=options, edit=edit))
    wait_for_answer(fleet, host)

    def answer():
        url, headers = fleet.url(host, 8000) + "/v1/chat/completions", {"Authorization": f"Bearer {KEY}"}
        return httpx.post(url, json=QUESTION, headers=headers, trust_env=False).text

    fleet.succeeds("playbooks/adopt.yml", "-l", host, adopt_folder=str(fleet.scratch))
    draft = fleet.scratch / f"{host}.yml"
    variables = yaml.safe_load(draft.read_text())
    assert (variables["engine_runtime"], variables["serve_deployments"]["tiny"]["model"]) == (
        host,
        "/opt/lab/tiny-model",
    )
    assert "lab-key" not in draft.read_text()

    def site(*more):
        vault = {"vault_api_key_8000": KEY, "vault_pgpassword": "lab-key-of-the-vault"}
        return fleet.start("site.yml", "-l", host, "-e", f"@{draft}", *more, **vault)

    assert "Set serve_takeover: true" in site().wait(succeeds=False).text
    dies = release(fleet, "dies", "def answer(", "import os\nos._exit(1)\ndef answer(")
    site("-e", "serve_takeover=true", "-e", json.dumps({**dies, "preflight_waive": ["import_failed"]})).wait(False)
    assert ("by-hand" in answer(), inspect(fleet, host, "mine")["State"]["Running"]) == (True, True)
    site("-e", "serve_takeover=true").wait(succeeds=True)
    old = inspect(fleet, host, "mine")
    assert ("by-hand" in answer(), old["State"]["Running"], inspect(fleet, host)["State"]["Running"]) == (
        True,
        False,
        True,
    )
    assert old["HostConfig"]["RestartPolicy"]["Name"] != "always"
