import shutil
import subprocess

import pytest
from host.inspection.kit import write

from inferfleet.host.base.errors import FleetError, InputError
from inferfleet.host.patch import diff
from inferfleet.host.sandbox.content import File

LINES = "".join(f"line {number}\n" for number in range(20))
OLD = {"vllm/a.py": LINES, "vllm/gone now.py": "gone\n", "vllm/old.py": "moved\n", "vllm/run.sh": "true\n"}
NEW = {"vllm/a.py": LINES.replace("line 10", "fixed"), "vllm/新.py": "new\n", "vllm/sub/b.py": "moved\n"}


@pytest.fixture(autouse=True, params=["git", "patch", None])
def tool(request, monkeypatch):
    if request.param and not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setattr(diff, "_TOOLS", {name: argv for name, argv in diff._TOOLS.items() if name == request.param})


def git_diff(top, old, new, executable=()):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=top, env={}, check=True, stdout=subprocess.PIPE).stdout

    git("init", "-q")
    write(top, old)
    git("add", ".")
    base = git("write-tree").strip()
    for name in old:
        (top / name).unlink()
    write(top, new)
    for name in executable:
        (top / name).chmod(0o755)
    git("add", "-A")
    return git("diff", "--cached", "-M", base)


def files(texts):
    return {name: File(text.encode()) for name, text in texts.items()}


@pytest.mark.parametrize("saved", [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")])
def test_edits_additions_deletions_renames_and_modes_then_already_present(top, saved):
    new = {**NEW, "vllm/run.sh": "true\n", "vllm/empty.py": "", "tests/test_a.py": "2\n"}
    text = saved(git_diff(top, {**OLD, "tests/test_a.py": "1\n"}, new, ["vllm/run.sh"]))

    applied = diff.apply(text, files(OLD).get, ["vllm"])

    expected = {**files(NEW), "vllm/empty.py": File(b""), "vllm/run.sh": File(b"true\n", 0o755)}
    assert applied == diff.Applied(
        {**expected, "vllm/gone now.py": None, "vllm/old.py": None}, False, ["tests/test_a.py"]
    )
    assert set(diff.targets(text)) == {*OLD, *new}
    assert diff.apply(text, expected.get, ["vllm"]) == diff.Applied({}, True, ["tests/test_a.py"])


def test_an_offset_is_fine_and_fuzz_is_not(top):
    text = git_diff(top, {"vllm/a.py": LINES}, {"vllm/a.py": NEW["vllm/a.py"]})
    applied = diff.apply(text, {"vllm/a.py": File(f"vendor\n{LINES}".encode(), 0o444)}.get, ["vllm"])
    assert applied.changes == {"vllm/a.py": File(f"vendor\n{NEW['vllm/a.py']}".encode(), 0o444)}
    with pytest.raises(FleetError, match=r"(?s)does not apply exactly.*vllm/a.py"):
        diff.apply(text, files({"vllm/a.py": LINES.replace("line 7", "vendor")}).get, ["vllm"])


def test_a_fix_that_is_present_is_not_applied_again_to_similar_code(top):
    fixed = {"vllm/a.py": NEW["vllm/a.py"] + LINES}
    text = git_diff(top, {"vllm/a.py": LINES * 2}, fixed)
    assert diff.apply(text, files(fixed).get, ["vllm"]).already_present


def test_last_lines_without_an_end_and_lines_that_look_like_a_header(top):
    old = {"vllm/a.py": f"-- a\n\n{LINES}end", "vllm/b.py": "b\n", "vllm/c.py": "c\nend"}
    new = {"vllm/a.py": f"++ b\n\n{LINES}end\n", "vllm/b.py": "b", "vllm/c.py": "changed\nend"}
    text = git_diff(top, old, new)
    assert diff.apply(text, files(old).get, ["vllm"]).changes == files(new)
    assert diff.apply(text, files(new).get, ["vllm"]).already_present


def test_a_half_present_diff_is_refused(top):
    text = git_diff(top, OLD, NEW)
    with pytest.raises(FleetError, match="not wholly present"):
        diff.apply(text, files({**OLD, "vllm/a.py": NEW["vllm/a.py"]}).get, ["vllm"])


def test_a_package_kept_under_src_and_a_plain_unified_diff():
    text = b"--- a/src/transformers/a.py\n+++ b/src/transformers/a.py\n@@ -1 +1 @@\n-old\n+new\n"
    applied = diff.apply(text, files({"transformers/a.py": "old\n"}).get, ["transformers"])
    assert applied.changes == files({"transformers/a.py": "new\n"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "not a diff"),
        ("diff --git a/vllm/a b/vllm/a\n".encode("utf-16"), "UTF-8"),
        (b"--- a/vllm/../../x\n+++ b/vllm/../../x\n@@ -1 +1 @@\n-a\n+b\n", "no path inside a package"),
        (b"--- a/docs/x\n+++ b/docs/x\n@@ -1 +1 @@\n-a\n+b\n", "touches nothing in vllm"),
    ],
)
def test_bad_input(text, cause):
    with pytest.raises(InputError, match=cause):
        diff.apply(text, {}.get, ["vllm"])


@pytest.mark.parametrize(("made", "found", "cause"), [("\n", "\r\n", "CRLF"), ("\r\n", "\n", "LF")])
def test_other_line_ends_are_named_as_the_cause(top, made, found, cause):
    old, new = ({"vllm/a.py": tree["vllm/a.py"].replace("\n", made)} for tree in (OLD, NEW))
    text = git_diff(top, old, new)
    with pytest.raises(FleetError, match=f"vllm/a.py has {cause} line ends"):
        diff.apply(text, files({"vllm/a.py": LINES.replace("\n", found)}).get, ["vllm"])
    with pytest.raises(FleetError, match="Make it again"):
        diff.apply(text, files({"vllm/a.py": f"other{made}"}).get, ["vllm"])
