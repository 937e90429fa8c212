import zipfile

import pytest
from host.patching.kit import write

from inferfleet.controller.base.schema import Context
from inferfleet.controller.bundle.delivery import compile_all, deliver
from inferfleet.controller.settings.patch import Settings
from inferfleet.host.base.errors import FleetError
from inferfleet.host.patch import operations
from inferfleet.host.patch.request import callers_scope


def stage(machine, bundle, meanwhile=lambda: None):
    """What each call to the host carried."""
    compiled, blobs = compile_all([bundle], [])
    calls = []

    def call(request, archive):
        calls.append([])
        if archive:
            with zipfile.ZipFile(archive) as packed:
                calls[-1] = [packed.read(name).decode() for name in packed.namelist()]
        return operations.stage(machine.top / "state", request, archive)

    meanwhile()
    deliver({**compiled, **callers_scope(str(machine.python), [])}, call, lambda: blobs)
    return calls


@pytest.mark.parametrize("count", [3, 100])
def test_only_missing_blobs_travel_and_all_in_one_call(machine, count):
    files = {f"data/{number}.txt": f"file {number}" for number in range(count)}
    bundle = machine.bundle({"copy": "data", "to": "vllm/data"}, files=files)
    assert [len(sent) for sent in stage(machine, bundle)] == [0, count]
    assert stage(machine, bundle) == [[]]
    write(bundle, {"data/1.txt": "changed"})
    assert stage(machine, bundle) == [[], ["changed"]]


def test_a_file_edited_during_the_run_is_refused(machine):
    bundle = machine.bundle({"copy": "a.txt", "to": "vllm/"}, files={"a.txt": "compiled"})
    with pytest.raises(FleetError, match="fails its checksum"):
        stage(machine, bundle, lambda: write(bundle, {"a.txt": "edited"}))


def test_a_dry_run_lists_the_steps_while_the_model_is_still_to_come(machine):
    compiled, _ = compile_all([machine.bundle({"head_sizes": "model"})], [])
    request = {**compiled, **callers_scope(str(machine.python), []), "models": [str(machine.top / "absent")]}
    result = operations.stage(machine.top / "state", request, None, check=True)
    assert result["diff"] == {"prepared": "planned: 0, step 1 (head_sizes model)\n"}


def test_the_hosts_of_one_run_share_one_compiled_bundle(machine, tmp_path):
    bundle = machine.bundle({"head_sizes": [80]})
    settings = Settings(bundles=[str(bundle)])
    first = settings.compile(Context((tmp_path,), tmp_path / "run"))
    (bundle / "bundle.yml").write_text("steps: [{head_sizes: [96]}]")
    assert settings.compile(Context((tmp_path,), tmp_path / "run")) == first
    assert settings.compile(Context((tmp_path,), tmp_path / "next")) != first
