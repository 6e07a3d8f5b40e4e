"""Whole jobs, without Airflow."""

import json

import pandas as pd
import pytest

from airflow_crowder import CrowderError, InputError, Job, evaluate, export, load_job, run, status
from airflow_crowder.api import open_job
from airflow_crowder.crowds.function import FunctionSettings
from airflow_crowder.pipeline.rounds import run_steps
from airflow_crowder.pipeline.steps import ROUND, Step
from airflow_crowder.stages.approve import reject_questions
from airflow_crowder.stages.cancel import cancel_questions
from tests.support.people import Reviewers
from tests.support.processes import crowder

SIMULATED = {"kind": "simulated", "truth": "truth.csv"}
PRESETS = ["default", "paper"]


def questions(job):
    with open_job(job) as resources:
        return [(question.left, question.right) for question in resources.ledger.questions()]


@pytest.mark.parametrize("preset", PRESETS)
def test_answers_improve_the_result_and_a_larger_budget_carries_on(write_job, ledger_url, preset):
    # With all its columns, this table leaves answers next to nothing to improve.
    settings = {"ledger": ledger_url, "preset": preset, "fields": ["name"]}
    run(job := write_job(budget={"answers": 0}, **settings))
    before = evaluate(job)["f1"]
    for answers in (30, 30, 45):
        run(write_job(budget={"answers": answers}, **settings))
        assert status(job)["answers"] == len(questions(job)) == answers
        assert status(job)["stop_reason"] == "budget spent"
    assert evaluate(job)["f1"] > before


def test_the_commands(write_job, tmp_path):
    job = write_job()
    assert json.loads(crowder("status", job, "--json").stdout)["records"] == 0
    assert crowder("export", job, "--to", tmp_path / "out.csv").returncode == 2
    assert not (tmp_path / "work").exists()

    done = crowder("run", job)
    assert done.returncode == 0
    assert "Round 4: 30 answers" in done.stderr
    crowder("export", job, "--to", tmp_path / "out.csv")
    table, records = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(tmp_path / "records.csv")
    assert list(table.columns[:4]) == ["id", "entity_id", "entity_size", "confidence"]
    pd.testing.assert_frame_equal(table[records.columns], records)
    assert table.entity_size.equals(table.groupby("entity_id").id.transform("size"))
    state = json.loads(crowder("status", job, "--json").stdout)
    assert (state["answers"], state["open_questions"], state["records"]) == (30, 0, len(records))
    assert state["entities"] == table.entity_id.nunique()
    assert 0 < state["estimated_f1"] <= 1
    assert json.loads(crowder("evaluate", job, "--json").stdout) == evaluate(job)


@pytest.mark.parametrize(
    ("crowd", "budget", "reason", "open_questions"),
    [
        (SIMULATED, 10_000, "nothing worth asking", 0),
        (SIMULATED | {"unsure_rate": 1}, 10_000, "no usable answers", 0),
        (SIMULATED | {"delay_seconds": 3600}, 30, "waiting for people", 10),
    ],
)
def test_rounds_stop_with_a_reason(write_job, crowd, budget, reason, open_questions):
    run(job := write_job(crowd=crowd, budget={"answers": budget}))
    assert (status(job)["stop_reason"], status(job)["open_questions"]) == (reason, open_questions)
    assert status(job)["answers"] < 1000
    assert status(job)["answers_not_applied"] == 0


def versions(job):
    with open_job(job) as resources:
        return resources.loaded().state.version


def test_a_crowd_that_answers_at_once_gets_its_rounds_before_one_version_is_published(write_job):
    crowd = {"kind": "function", "function": "operator:eq"}  # always no, which changes any result
    with open_job(job := write_job(crowd=crowd, workspace="round by round")) as resources:
        while not follow_up(resources):
            pass
    asked, entities = questions(job), export(job).entity_id
    assert versions(job) > 1
    table = run(job := write_job(crowd=crowd))
    assert (versions(job), questions(job)) == (1, asked)
    assert (table.entity_id.factorize()[0] == entities.factorize()[0]).all()
    with open_job(job) as resources:
        assert [point[0] for point in resources.loaded().state.progress] == [10, 20, 30]


def test_a_model_in_front_of_people_gives_one_version_before_they_answer(write_job):
    tiers = [SIMULATED | {"trusted": False, "budget": {"answers": 30}}, {"budget": {"answers": 9}}]
    run(job := write_job(fields=["name", "city"], crowd=tiers, budget=None))
    found = status(job)
    assert (versions(job), found["answers_not_applied"], found["stop_reason"]) == (1, 0, "waiting for people")
    assert found["answers"] > 10


@pytest.mark.parametrize(("failure", "published"), [(ValueError, 1), (SystemExit, 0)])
def test_no_answer_is_lost_when_a_crowd_fails_or_the_run_is_ended(write_job, failure, published):
    calls = []

    def judge(left, right):
        calls.append((left["id"], right["id"]))
        if len(calls) == 15:
            raise failure
        return False

    job = load_job(write_job()).model_copy(
        update={"crowd": FunctionSettings(kind="function", function=judge)}
    )
    with pytest.raises((CrowderError, SystemExit)):
        run(job)
    assert (versions(job), status(job)["answers"]) == (published, 14)
    assert status(job)["answers_not_applied"] == 14 * (not published)
    run(job)
    # Each call but the one that failed is an answer. A pair may come twice, for a second opinion.
    assert (len(calls), status(job)["answers"], status(job)["answers_not_applied"]) == (31, 30, 0)


def follow_up(resources):
    """A round that the loop starts by itself. Returns its reason for stopping."""
    run_steps(resources, Step.LOAD, Step.PUBLISH)
    return run_steps(resources, Step.SELECT, Step.CONCLUDE, follow_up=True)["stop_reason"]


@pytest.mark.parametrize(
    ("pause", "reason"), [(cancel_questions, "cancelled"), (reject_questions, "not approved")]
)
def test_a_pause_publishes_answers_and_asks_nothing_until_the_next_run(write_job, pause, reason):
    run(job := write_job(crowd="review"))
    Reviewers().answer(job, Reviewers().standing(job)[0], "yes")
    with open_job(job) as resources:
        pause(resources)
        assert Step.CONCLUDE.run(resources) == {"stop_reason": None}
        assert follow_up(resources) == reason
    assert (len(questions(job)), status(job)["answers"], status(job)["answers_not_applied"]) == (10, 1, 0)
    run(job)
    assert (status(job)["stop_reason"], status(job)["open_questions"]) == ("waiting for people", 10)


def test_ten_unsure_pause_the_asking_until_a_usable_answer_arrives(write_job):
    run(job := write_job(crowd="review", batch_size=12))
    *unsure, last, _ = Reviewers().standing(job)
    for question in unsure:
        Reviewers().answer(job, question, "unsure")
    with open_job(job) as resources:
        assert (follow_up(resources), status(job)["open_questions"]) == ("no usable answers", 2)
        Reviewers().answer(job, last, "yes")
        assert (follow_up(resources), status(job)["open_questions"]) == ("waiting for people", 12)


def test_open_questions_carry_over_and_a_lower_budget_withdraws_them(write_job):
    slow = SIMULATED | {"delay_seconds": 3600}
    run(job := write_job(crowd=slow))
    asked = questions(job)
    run(job)
    assert questions(job) == asked
    run(write_job(crowd=slow, budget={"answers": 4}))
    assert status(job)["open_questions"] == 4


def test_every_stage_is_safe_to_run_twice(write_job):
    with open_job(write_job()) as resources:
        for step in ROUND:
            step.run(resources)
            state = resources.snapshots.current(), resources.ledger.questions(), resources.ledger.votes()
            step.run(resources)
            assert (
                resources.snapshots.current(),
                resources.ledger.questions(),
                resources.ledger.votes(),
            ) == state


@pytest.mark.parametrize("selector", ["half", "random"])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_other_selectors_spend_the_budget(write_job, selector, preset):
    run(job := write_job(selector=selector, preset=preset))
    assert len(set(questions(job))) == status(job)["answers"] == 30


@pytest.mark.parametrize("preset", PRESETS)
def test_a_users_own_resolver_decides_the_entities(write_job, preset):
    table = run(
        write_job(
            preset=preset, resolver={"function": "tests.support.graphs:mutual_best"}, budget={"answers": 15}
        )
    )
    assert table.entity_size.max() == 2


def test_ids_and_answers_outlive_reordering_and_new_records(write_job, tmp_path):
    before = run(job := write_job()).set_index("id").entity_id
    records = pd.read_csv(tmp_path / "records.csv", dtype=str, keep_default_na=False)
    newcomer = pd.DataFrame([{"id": "A1", "name": "Zzyzx Quarries"}])
    pd.concat([newcomer, records[::-1]]).to_csv(tmp_path / "records.csv", index=False)
    with (tmp_path / "truth.csv").open("a") as truth:
        truth.write("A1,new\n")
    after = run(job).set_index("id").entity_id
    assert after[before.index].equals(before)
    assert after["A1"] > before.max()
    assert status(job)["answers"] == 30


def test_a_dataframe_goes_in_and_comes_out_aligned(tmp_path):
    names = ["Acme Corporation", "Borealis", "ACME  corporation"]
    frame = pd.DataFrame({"id": [3, 1, 2], "name": names}, index=list("xyz"))
    job = Job(name="frame", records=frame, workspace=tmp_path)
    result = run(job)
    pd.testing.assert_frame_equal(result[frame.columns], frame)
    assert result.entity_id["x"] == result.entity_id["z"] != result.entity_id["y"]
    pd.testing.assert_frame_equal(export(job), result)


def test_named_sources_have_their_own_ids_and_columns(tmp_path):
    (tmp_path / "crm.csv").write_text("id,name\n1,Acme Corporation\n2,Borealis\n")
    (tmp_path / "erp.csv").write_text("no,firm\n1,Borealis\n2,Cobalt\n")
    (tmp_path / "job.yaml").write_text(
        "name: two\nrecords:\n- {name: crm, location: crm.csv}\n"
        "- {name: erp, location: erp.csv, id: no, columns: {name: firm}}\n"
    )
    entity = run(tmp_path / "job.yaml").set_index(["source", "id"]).entity_id
    assert entity["crm", "2"] == entity["erp", "1"]
    assert entity.nunique() == 3


def test_a_missing_ledger_never_grants_a_second_budget(write_job, tmp_path):
    run(job := load_job(write_job()))
    (tmp_path / "work/ledger.sqlite").unlink()
    with pytest.raises(InputError, match="has run before"):
        run(job)
