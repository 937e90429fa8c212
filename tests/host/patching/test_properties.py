import tempfile
from pathlib import Path

from host.patching.kit import Host, write
from hypothesis import example, given, settings
from hypothesis import strategies as st

from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import api

# Some are files in one bundle and folders in another.
TARGETS = st.sampled_from(
    ["vllm/a", "vllm/read-only", "vllm/tool", "vllm/link", "vllm/x", "vllm/x/y", "vllm/x/y/z", "vllm/ops/n", "OUT/k/t"]
)
TEXTS = st.sampled_from(["one", "two", "one two", ""])
STEPS = st.one_of(
    st.tuples(st.just("copy"), TARGETS, TEXTS),
    st.tuples(st.just("copy"), TARGETS, TEXTS),
    st.tuples(st.just("replace"), TARGETS, st.just("one"), st.sampled_from(["two", "one more"])),
    st.tuples(st.just("remove"), TARGETS),
)
NEW_PACKAGE = ("copy", "added/__init__.py", "")


def make_host(top):
    host = Host(top)
    for root in (host.first, host.second):
        write(root, {"a": "one", "read-only": "one", "tool": "one"})
        (root / "read-only").chmod(0o444)
        (root / "tool").chmod(0o750)
        (root / "link").symlink_to("a")
    return host


def applies(host, bundle):
    before = host.snapshot()
    outside = f"{host.sites}/opt/kernels"
    try:
        host.apply(*(getattr(host, kind)(target.replace("OUT", outside), *rest) for kind, target, *rest in bundle))
    except FleetError:
        assert host.snapshot() == before
        return False
    return True


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(STEPS, max_size=4), min_size=2, max_size=4))
@example([[("copy", "vllm/x", "one")], [("copy", "vllm/x/y/z", "one")], [("copy", "vllm/x/y", "two")]])
@example([[NEW_PACKAGE, ("copy", "added/data", "one")], [NEW_PACKAGE]])
def test_the_result_ignores_history_and_revert_restores_everything(bundles):
    with tempfile.TemporaryDirectory() as scratch:
        used, fresh = (make_host(Path(scratch, name).resolve()) for name in ("used", "fresh"))
        pristine = used.snapshot()
        *_, applied = [applies(used, bundle) for bundle in bundles]
        assert applied == applies(fresh, bundles[-1])
        if applied:
            assert used.snapshot() == fresh.snapshot()
        api.revert(used.state)
        assert used.snapshot() == pristine
