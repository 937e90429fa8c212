"""A dry run's list of files, and its diffs."""

from inferfleet.controller.bundle import preview
from inferfleet.controller.bundle.delivery import compile_all
from inferfleet.controller.report.review import Review


def edit(after):
    return {"before_header": "a.py", "after_header": "a.py", "before": "keep\nold\n", "after": after}


def test_a_diff_that_hosts_share_is_shown_once(tmp_path):
    review = Review()
    for host in ("n1", "n2"):
        review.add(host, edit("keep\n新\n\x1b]0;more\n"))
    text = "\n".join(review.lines(tmp_path / "diffs"))
    assert (text.startswith("Changes\n  a.py: +2 -1  (n1, n2)"), text.count("+新"), "\x1b" in text) == (True, 1, False)
    assert list(tmp_path.iterdir()) == []


def test_a_long_diff_goes_to_a_private_file(tmp_path):
    review = Review()
    review.add("n1", edit("line\n" * 30_000))
    lines = list(review.lines(tmp_path))
    (file,) = tmp_path.iterdir()
    assert (len(lines), "+30000 -2" in lines[0], str(file) in lines[1]) == (2, True, True)
    assert (file.read_text().count("+line\n"), file.stat().st_mode & 0o77) == (30_000, 0)


def test_without_an_engine_the_steps_stand_for_the_diff(tmp_path):
    (tmp_path / "new.py").write_text("X = 1\n")
    steps = "[{copy: new.py, to: vllm/}, {replace: vllm/a.py, old: A = 1, new: A = 2}]"
    (tmp_path / "bundle.yml").write_text(f"description: d\nsteps: {steps}\n")
    review = Review()
    for diff in preview.diffs(compile_all([tmp_path], ())[0]["bundles"], {"bundles": [str(tmp_path)], "wheels": []}):
        review.add("n1", diff)
    assert {"+X = 1", "-A = 1", "+A = 2"} <= set(review.lines(tmp_path))
