import pytest
from controller.report.sample import CHANGED, EDITED, details, finding

from inferfleet.controller.report.summary import Events, Weight, row, table
from inferfleet.controller.report.waiting import Wait, Waits

SURVEY = details()["inference"]["survey"]
REMOVED = {"release": None, "engine": None, "bundles": [], "models": []}


def row_of(events=None, host="node", dry=False, **variables):
    variables = {"group_names": ["inference"], "rollout_survey": SURVEY, **variables}
    return row(host, {name: value for name, value in variables.items() if value}, events or Events(), dry=dry)


def verified(*findings):
    return row_of(rollout_survey=None, verify_survey=details(findings)["inference"]["survey"])


def test_a_row_shows_what_the_last_step_left():
    before = ("node", "4x Iluvatar BI-V100", "3.2.3", "0.6.3+corex", "qwen3-bi100", "qwen3-32b", "unchanged")
    assert row_of().cells == before
    assert row_of(Events({**SURVEY["contents"], "engine": "0.7"})).cells[3] == "0.7"
    assert row_of(Events(REMOVED)).cells[1:6] == ("4x Iluvatar BI-V100", "3.2.3", "-", "-", "-")


def test_a_new_driver_shows_even_if_no_release_was_built_on_it():
    touched = Events({**SURVEY["contents"], "driver": "unknown"})
    observed = {"vendor": "iluvatar", "cards": [[0, "", "BI-V100", "4.1"]], "versions": {"driver": "4.1.0"}}
    assert row_of(touched).cells[2] == "unknown"
    assert row_of(touched, driver_runtime={"record": {"observed": observed}}).cells[2] == "4.1.0"


def test_a_refused_new_host_shows_its_cards():
    found = row_of(rollout_survey={**SURVEY, "contents": REMOVED}, accelerator_facts={"vendor": "amd", "card_count": 8})
    assert found.cells[1:4] == ("8x amd", "-", "-")


@pytest.mark.parametrize(
    ("found", "state", "remark"),
    [
        (row_of(rollout_outcome={"state": "refused", "cause": "Cards:\n- one\n- two"}), "refused", "Cards: - one"),
        (row_of(rollout_outcome={"state": "updated", "cause": "The lease\nlog"}), "updated", "The lease"),
        (row_of(Events(None, "No gateway")), "failed", "No gateway"),
        (row_of(rollout_outcome={"state": "switching"}), "failed", "The run stopped while this host was switching."),
        (
            row_of(Events(None, "ssh died", True), rollout_outcome={"state": "switching"}),
            "unreachable",
            "Lost during its switch, and may be drained. ssh died",
        ),
        (verified(CHANGED, EDITED), "drifted", f"{EDITED['text']} (and 1 more)"),
        # A host that is a gateway too.
        (row_of(Events(None, "HAProxy is not running"), verify_survey=SURVEY), "failed", "HAProxy is not running"),
    ],
)
def test_a_failure_has_its_cause(found, state, remark):
    assert (found.cells[-1], found.remark, found.weight) == (state, remark, Weight.FAILED)


def test_states_that_are_no_failure():
    assert verified().cells[-1] == "ok"
    assert row_of(dry=True, rollout_outcome={"state": "staged"}).cells[-1] == "would change"
    assert row_of(rollout_survey=None).cells[1:] == ("?", "?", "?", "?", "?", "skipped")


def test_the_table_lines_up_and_ends_with_the_failures():
    chinese = {**SURVEY, "contents": {**SURVEY["contents"], "models": ["千问"], "bundles": list("abcdefghijklmnopq")}}
    rows = [verified(finding("drift", "/a\x1b[2J", "word " * 40)), row_of(host="b", rollout_survey=chinese)]
    assert [line for line, _ in table(rows, 100)] == [
        "HOST  CARDS                DRIVER  ENGINE       BUNDLES      MODEL      STATE",
        "b     4x Iluvatar BI-V100  3.2.3   0.6.3+corex  a +16        千问       unchanged",
        "node  4x Iluvatar BI-V100  3.2.3   0.6.3+corex  qwen3-bi100  qwen3-32b  drifted",
        "    /a?[2J:" + " word" * 17,
        "   " + " word" * 19,
        "   " + " word" * 4,
        "",
        "1 unchanged, 1 drifted",
    ]


def test_a_long_task_is_named_once_for_all_its_hosts_and_then_now_and_again():
    waits = Waits()
    waits.by_host = {host: Wait("Load", 100) for host in "abcde"} | {"f": Wait("Lease", 105, "2 would be left")}
    assert waits.news(109) == []
    assert waits.news(110) == ["10 s so far on a, b, c and 2 more: Load"]
    assert waits.news(120) == ["15 s so far on f: Lease (2 would be left)"]
    waits.by_host = {"e": waits.by_host["e"]}
    assert waits.news(150) == ["50 s so far on e: Load"]


def test_the_table_says_what_a_newer_inferfleet_has_yet_to_bring():
    waiting = {**SURVEY, "servers": {"chat": {"answering": True, "waiting": True}}}
    remark = "inferfleet's change to the unit of chat is waiting for its next restart."
    updated = {"rollout_outcome": {"state": "updated", "note": "chat answers"}}
    assert (row_of(rollout_survey=waiting).remark, row_of(rollout_survey=waiting).weight) == (remark, Weight.FINE)
    assert row_of(**updated, rollout_proof={"waiting": ["chat"]}).remark == f"{remark} chat answers"
    assert row_of(**updated, rollout_survey=waiting, rollout_proof={"waiting": []}).remark == "chat answers"
    assert "site.yml will update" in row_of(verify_survey={**SURVEY, "code_changed": True}).remark
