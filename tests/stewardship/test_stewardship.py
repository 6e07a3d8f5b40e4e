import json
import random

import pandas as pd
import pytest
from click.testing import CliRunner

from airflow_crowder import InputError, Job, export, run
from airflow_crowder.api import open_job
from airflow_crowder.cli.people import remove
from airflow_crowder.ledger.decisions import Action, undo_decision
from airflow_crowder.pipeline.rounds import refresh
from airflow_crowder.report.page import render_report
from airflow_crowder.results.result import Result
from airflow_crowder.stewardship.decisions import decide, list_decisions
from airflow_crowder.stewardship.explain import explain
from airflow_crowder.stewardship.preview import preview, preview_undo
from tests.support.forks import crowder

NAMES = ["Acme Corp"] * 3 + ["Borealis Shipping", "Cobalt Foods", "Cobalt Foods"]


@pytest.fixture
def job(tmp_path, ledger_url):
    frame = pd.DataFrame({"id": list("abcdef"), "name": NAMES, "tax": ["", "", "", "", "1", "2"]})
    rules = {"never_if_different": "tax"}
    run(
        job := Job(
            name="job", records=frame, fields="name", rules=rules, workspace=tmp_path, ledger=ledger_url
        )
    )
    return job


def after(job, *decisions):
    with open_job(job) as resources:
        for action, pair in decisions:
            decide(resources, Action(action), *pair, "ann")
    return sorted("".join(ids) for _, ids in run(job).groupby("entity_id").id)


def reasons(job, pair):
    with open_job(job) as resources:
        return " ".join(explain(resources, *pair)["reasons"])


def test_decisions_overrule_the_model_and_rules_until_they_are_undone(job):
    assert "a match with probability" in reasons(job, "ac")
    assert "'tax', which a rule forbids" in reasons(job, "ef")
    assert after(job, ("merge", "ef"), ("merge", "ad"), ("split", "bd")) in (
        ["acd", "b", "ef"],
        ["ad", "bc", "ef"],
    )
    assert "merge by ann" in reasons(job, "ef")
    assert "split by ann" in reasons(job, "ab")
    assert export(job).confidence[4] > 0.95
    with open_job(job) as resources:
        for decision in list_decisions(resources):
            undo_decision(resources.ledger, decision["number"], "bo")
        assert all(decision["undone"].startswith("by bo") for decision in list_decisions(resources))
    assert after(job) == ["abc", "d", "e", "f"]


def test_of_contradicting_decisions_the_later_holds_and_both_say_so(job):
    assert "abcde" in after(job, ("split", "ae"), ("merge", "ad"), ("merge", "de"))
    with open_job(job) as resources:
        last, middle, first = list_decisions(resources)
    assert first["overruled_by"] == [middle["number"], last["number"]]
    assert last["overrules"] == [first["number"]]
    assert "Overruled: a and e: split by ann" in reasons(job, "ae")


def test_an_unknown_record_is_named(job):
    with pytest.raises(InputError, match="no record 'z'"):
        after(job, ("merge", "az"))


def test_the_commands_publish_at_once_and_explain_answers(write_job, tmp_path):
    run(job := write_job())
    with open_job(job) as resources:
        vote = next(vote for vote in resources.ledger.votes() if vote.answer == "yes")
        pair = next((q.left.id, q.right.id) for q in resources.ledger.questions() if q.key == vote.question)
    assert f"{vote.worker} answered yes" in crowder("explain", job, *pair).stdout
    assert crowder("split", job, *pair, "--name", "ann").stdout.startswith("1: split")
    found = json.loads(crowder("explain", job, *pair, "--json").stdout)
    assert not found["together"]
    assert any(reason.startswith("Overruled") for reason in found["reasons"])
    crowder("undo", job, 1)
    assert "undone" in crowder("decisions", job).stdout
    assert export(job).set_index("id").entity_id[list(pair)].nunique() == 1
    crowder("report", job, "--to", tmp_path / "report.html")
    assert vote.worker in (tmp_path / "report.html").read_text()


def groups_of(found):
    return sorted(
        "".join(sorted(member["id"] for member in entity["members"])) for entity in found["entities"]
    )


def test_a_removal_takes_out_one_record_and_is_undone_as_one_decision(job):
    assert after(job, ("merge", "ad")) == ["abcd", "e", "f"]
    with open_job(job) as resources:
        foreseen = preview(resources, Action.REMOVE, "b")
        assert (groups_of(foreseen), foreseen["overrules"]) == (["acd", "b"], [])
        assert foreseen["summary"] == "Now 1 entity of 4 records. Afterwards 2 entities of 3 and 1 records."
        assert preview(resources, Action.REMOVE, "d")["overrules"] == [1]
        assert preview(resources, Action.MERGE, "a", "b")["summary"] == "No record moves."
        assert len(list_decisions(resources)) == 1
        removal = decide(resources, Action.REMOVE, "b", None, "ann")
        assert (removal["left"], removal["right"]) == ("b", "a and 2 more")
    assert "Overruled" not in reasons(job, "ab")
    assert "await the next round" in reasons(job, "ab")
    assert after(job) == ["acd", "b", "e", "f"]
    assert reasons(job, "bc").count("b was removed from its entity by ann") == 1
    with open_job(job) as resources:
        with pytest.raises(InputError, match="alone in its entity"):
            decide(resources, Action.REMOVE, "b", None, "ann")
        assert groups_of(preview_undo(resources, removal["number"])) == ["abcd"]
        undo_decision(resources.ledger, removal["number"], "bo")
        assert [bool(decision["undone"]) for decision in list_decisions(resources)] == [True, False]
    assert after(job) == ["abcd", "e", "f"]


@pytest.mark.parametrize("enough", [1, 5000])
def test_a_preview_is_what_the_next_round_publishes(write_job, monkeypatch, enough):
    monkeypatch.setattr("airflow_crowder.stewardship.preview._ENOUGH_RECORDS", enough)
    table, draw = run(job := write_job(budget={"answers": 10})), random.Random(enough)
    for action in [Action.SPLIT, Action.REMOVE, Action.MERGE] * 2:
        entities = [list(ids) for _, ids in table.groupby("entity_id").id if len(ids) > 2]
        left, right = draw.sample(list(table.id) if action == Action.MERGE else draw.choice(entities), 2)
        with open_job(job) as resources:
            foreseen = preview(resources, action, left, right)["entities"]
            decide(resources, action, left, right, "ann")
            refresh(resources)
        rows = (table := export(job)).set_index("id")
        assert {left, right} <= {member["id"] for entity in foreseen for member in entity["members"]}
        for entity in foreseen:
            members = rows.loc[[member["id"] for member in entity["members"]]]
            assert (members.entity_id.nunique(), members.entity_size.iloc[0]) == (1, entity["size"])


def test_a_dry_run_shows_the_outcome_and_decides_nothing(write_job):
    table = run(job := write_job(budget={"answers": 0}))
    record = table[table.entity_size == 3].id.iloc[0]
    shown = CliRunner().invoke(remove, [str(job), record, "--dry-run"]).output
    assert shown.startswith("Now 1 entity of 3 records. Afterwards ")
    assert export(job).equals(table)
    assert CliRunner().invoke(remove, [str(job), record]).output.startswith(f"1: remove {record} from")
    assert export(job).set_index("id").entity_size[record] == 1


def test_a_rule_that_joins_is_explained_and_foreseen_to_yield_to_a_removal(tmp_path):
    tax = ["", "", "12-3456781", "12-3456781", "12-3456781", "98-7650001"]
    frame = pd.DataFrame({"id": list("abcdef"), "name": NAMES, "tax": tax})
    run(
        job := Job(
            name="job", records=frame, fields="name", rules={"always_if_equal": "tax"}, workspace=tmp_path
        )
    )
    assert "the same 'tax', by a rule" in reasons(job, "de")
    with open_job(job) as resources:
        foreseen = groups_of(preview(resources, Action.REMOVE, "d"))
        decide(resources, Action.REMOVE, "d", None, "ann")
    assert "d" in foreseen
    assert set(foreseen) <= set(after(job))


def test_a_merge_that_waits_for_a_person_says_so(write_job):
    run(job := write_job(budget={"answers": 0}, precision=0.99))
    with open_job(job) as resources:
        result = Result.of(resources)
        link = result.links.to_pandas().query("~inner and 0.5 < probability < 0.99").iloc[0]
        pair = [str(result.name(end)) for end in (link.left, link.right)]
        assert "wait for a person" in render_report(resources)
    assert "waits for a person" in reasons(job, pair)
