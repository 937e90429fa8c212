"""A traceback that was cut, wrapped or joined on its way to us still gives a finding."""

import textwrap

import pytest
from controller.diagnosis.test_first_error import ANSWER, ODD, OOM, READY, info, rank, trace
from hypothesis import given, settings
from hypothesis import strategies as st

from inferfleet.controller.diagnosis import api

PLACES = ("vllm/entrypoints/cli/main.py:main", "vllm/worker.py:load_model", "vllm/a.py:f")


def without_header(lines):
    return lines[1:]


def without_last_line(lines):
    return lines[:-1]


def without_the_word_file(lines):
    return [line.replace("File ", "") for line in lines]


def without_quotes(lines):
    return [line.replace('"', "") for line in lines]


def unindented(lines):
    return [line.strip() for line in lines]


def ranked(lines):
    return [line.rstrip() for line in rank(0, "\n".join(lines))]


LOSSES = [without_header, without_last_line, without_the_word_file, without_quotes, unindented, ranked]
LAYOUTS = {
    "kept": lambda lines, width: "\n".join(lines),
    "joined": lambda lines, width: " ".join(lines),
    "escaped": lambda lines, width: "\\n".join(lines),
    "wrapped": lambda lines, width: "\n".join(textwrap.fill(line, width) for line in lines),
    "folded": lambda lines, width: "\n".join(x[at : at + width] for x in lines for at in range(0, len(x), width)),
    "refilled": lambda lines, width: textwrap.fill(" ".join(lines), width),
}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    before=st.sampled_from(["", info("Starting to load model /m"), READY + ANSWER.format(200)]),
    message=st.sampled_from([ODD, OOM, "AssertionError", "a.b.Unsupported: a call"]),
    code=st.sampled_from(["work()", "raise Refusal(", "assert rows"]),
    losses=st.sets(st.sampled_from(LOSSES)),
    layout=st.sampled_from(sorted(LAYOUTS)),
    width=st.integers(40, 120),
    kept=st.sampled_from([1, 1, 0.9, 0.8, 0.7, 0.6, 0.5]),
)
def test_a_damaged_traceback_has_a_finding(findings, before, message, code, losses, layout, width, kept):
    lines = trace(message, *PLACES, code=code).splitlines()
    for lose in sorted(losses, key=LOSSES.index):
        lines = lose(lines)
    damaged = LAYOUTS[layout](lines, width)
    assert findings(before + damaged[: int(len(damaged) * kept)])


@pytest.mark.parametrize("layout", ["joined", "escaped"])
@pytest.mark.parametrize("form", [list, ranked, without_header, without_the_word_file])
@pytest.mark.parametrize(("message", "kind"), [(ODD, "unknown"), (OOM, "oom_loading_weights")])
def test_a_traceback_on_one_line_keeps_its_error_and_place(book, layout, form, message, kind):
    found = api.diagnose(LAYOUTS[layout](form(trace(message, *PLACES).splitlines()), 0).encode(), book)
    error = found["first_error"]
    assert (error["message"], error["raised_in"]["file"], found["findings"][0]["kind"]) == (message, "vllm/a.py", kind)


def test_a_frame_without_the_word_file_is_still_a_place(book):
    log = "\n".join(without_the_word_file(trace(ODD, *PLACES).splitlines()[1:-1]))
    assert api.diagnose(log.encode(), book)["first_error"]["raised_in"]["file"] == "vllm/a.py"


def test_a_header_with_only_code_after_it_has_a_finding(findings):
    assert findings("Traceback (most recent call last):\n    raise Refusal(")


@pytest.mark.parametrize("lose", [list, without_the_word_file])
def test_a_cut_traceback_that_the_start_outlived_is_no_finding(findings, lose):
    assert findings("\n".join([*lose(trace(ODD).splitlines()[:-1]), READY])) == []
