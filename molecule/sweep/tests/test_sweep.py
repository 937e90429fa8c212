"""Each kind of file that inferfleet stores is lost in turn, under traffic. Each host's name says how."""

import re

from lab.catalog import share
from lab.replicas import lossless_load, release, signatures

DAMAGES = {"deleted": "rm {0}", "emptied": ": > {0}", "truncated": "truncate -s $(($(stat -c %s {0}) / 2)) {0}"}
# Oldest first. An engine's own files are one kind, for which one of them stands.
LIST = """
find /var/lib/inferfleet* /etc/inferfleet /opt/inferfleet /var/cache/inferfleet /etc/systemd/system/inferfleet* \\
    -type f -size +0 \\( ! -path '*/engines/*/*' -o -name .inferfleet.json -o -path '*/vllm/options.py' \\) \\
    -printf '%T@ %p\\n' | sort -n | cut -d' ' -f2
"""
# These files differ by their roles, which their names do not show.
EACH_A_KIND = ("/releases/", "/patch/blobs/")
ADVICE = ("einstall", "engine_accept_changes", "Restore it from a backup")


def files_by_kind(fleet, host):
    kinds = {}
    for path in fleet.shell(host, LIST).splitlines():
        kind = re.sub(r"(\d+-)?[0-9a-f]{8,}", "*", path)
        rank = sum(known == kind for known, _ in kinds) if any(part in path for part in EACH_A_KIND) else 0
        kinds[kind, rank] = path
    return kinds


def test_verify_fails_or_the_file_was_not_needed_and_site_repairs_or_refuses(fleet):
    fleet.succeeds("site.yml", **release(fleet, "zero"))
    one = release(fleet, "one")
    fleet.succeeds("site.yml", **one)
    # A lost host.json takes the previous release with it, so that comes last.
    kinds = sorted(files_by_kind(fleet, "deleted"), key=lambda kind: ("host.json" in kind[0], -kind[1], kind[0]))
    assert len(kinds) > 20
    unclear = []
    with lossless_load(fleet):
        for kind in kinds:
            files = {host: path for host in DAMAGES if (path := files_by_kind(fleet, host).get(kind))}
            for host, path in files.items():
                fleet.shell(host, f"cp -a {path} /root/backup; {DAMAGES[host].format(path)}")
            found = fleet.start("playbooks/verify.yml", **one).wait()
            run = fleet.start("site.yml", **one).wait() if found.failed else found
            print("swept", kind, len(files), found.states, run.states)
            if "Traceback" in found.output + run.output or (run.failed and not any(one in run.text for one in ADVICE)):
                unclear.append(kind)
            for host in run.failed:
                fleet.shell(host, f"cp -a /root/backup {files[host]}")
            if run.failed and set(run.states.values()) & {"staged"}:
                fleet.succeeds("site.yml", **one)
        assert unclear == []
        fleet.succeeds("playbooks/verify.yml", **one)

        # What verify.yml passed over is still damaged, and must not be needed for any of this.
        fleet.succeeds("site.yml")
        stock = (share("standin-0.32.0") / "vllm/answer.py").read_text().strip()
        for host in DAMAGES:
            newest = "$(ls -d /opt/inferfleet/engines/[0-9]* | sort -V | tail -1)"
            assert fleet.shell(host, f"cat {newest}/lib/*/site-packages/vllm/answer.py") == stock
        fleet.succeeds("playbooks/rollback.yml")
    assert set(signatures(fleet).values()) == {"one"}
