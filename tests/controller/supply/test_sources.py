import shutil
import tarfile

import pytest
from controller.supply.parts import COMMIT, git

from inferfleet.controller.settings.engine_entries import Git
from inferfleet.controller.supply import cache, sources
from inferfleet.host.base.errors import FleetError


def test_a_commit_comes_with_its_submodules_and_then_needs_no_repository(tmp_path, monkeypatch):
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    inner, outer = tmp_path / "inner", tmp_path / "outer"
    for folder in (inner, outer):
        folder.mkdir()
        (folder / "file").write_text(folder.name)
        git(folder, "init"), git(folder, "add", "."), git(folder, "commit", "-m", "first")
    git(outer, "submodule", "add", str(inner), "kernels"), git(outer, "commit", "-m", "second")
    commit = git(outer, "rev-parse", "HEAD")
    with pytest.raises(FleetError, match=f"cannot get {COMMIT}"):
        sources.archive(str(outer), COMMIT, "entry")
    packed = sources.archive(str(outer), commit, "entry")
    with tarfile.open(cache.file_path(packed["sha256"])) as tar:
        files = {member.name for member in tar if member.isfile()}
    assert files == {"source/.gitmodules", "source/file", "source/kernels/file"}
    shutil.rmtree(outer)
    assert sources.archive(str(outer), commit, "entry") == packed


def test_a_password_reaches_the_server_and_no_message(web, context):
    step = Git(git=web.url.replace("//", "//me:hush@") + "/r.git", commit=COMMIT).compile(context, "entry")
    with pytest.raises(FleetError, match="not found") as failure:
        sources.archive(step["git"]["src"], COMMIT, "entry")
    assert web.requests[0][1]["Authorization"] == "Basic bWU6aHVzaA=="
    assert "hush" not in f"{step} {failure.value}"


@pytest.mark.parametrize("login", ["me:hush/more", "me:hush#more", "me:hush?more", "me:[hush]"])
def test_a_password_that_breaks_its_url_is_refused_and_not_shown(context, login):
    with pytest.raises(FleetError, match="percent-encode") as failure:
        Git(git=f"https://{login}@git.invalid/r.git", commit=COMMIT).compile(context, "entry")
    assert "git.invalid/r.git" in str(failure.value)
    assert "hush" not in str(failure.value)
