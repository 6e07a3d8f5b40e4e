"""What is particular to each platform."""

import os
import time

import pytest
from openpyxl import load_workbook

from airflow_crowder import CrowderError, Job, run, status
from airflow_crowder.hooks.crowd import crowd_access
from airflow_crowder.runtime.resources import Resources
from airflow_crowder.stages.cancel import cancel_questions
from airflow_crowder.stages.collect import collect_answers
from airflow_crowder.stages.load import load
from airflow_crowder.stages.post import post_questions
from airflow_crowder.stages.select import select_questions
from tests.crowds.test_contract import do, spent, votes
from tests.support.forks import crowder
from tests.support.people import SpreadsheetUsers, Turkers, job_for


def test_an_outside_platform_needs_the_list_of_shown_fields():
    with pytest.raises(ValueError, match="under `show`"):
        Job(name="job", records="x.csv", crowd="label_studio", budget={"answers": 1})


def test_a_dry_run_shows_questions_and_cost_and_asks_nothing(write_job, mturk):
    job = write_job(crowd=Turkers(mturk).settings, show=["name"])
    shown = crowder("run", job, "--dry-run").stdout
    assert shown.count("S00") == 20
    assert "10 questions, at a cost of 0.60" in shown
    assert (mturk.hits, spent(job)) == ({}, 0)


def test_a_spreadsheet_as_a_person_leaves_it(tmp_path, caplog):
    users = SpreadsheetUsers()
    run(job := job_for("spreadsheet", tmp_path))
    keys, [file] = users.standing(job), users.files(job)
    book = load_workbook(file)
    rows = [[cell.value for cell in row] for row in book.active.iter_rows(min_row=3)]
    for row, answer in zip(rows, [" Yes ", "Y", False, None, "yse", 0], strict=True):
        row[0] = answer
    book.active.delete_rows(3, 6)
    for row in [*rows[:2:-1], [None], *rows[2::-1]]:
        book.active.append(row)
    book.save(file)
    (file.parent / f"~${file.name}").write_bytes(b"Excel's lock")
    (file.parent / "half-saved.xlsx").write_bytes(b"PK")
    run(job)
    assert votes(job) == {keys[0]: "yes", keys[1]: "yes", keys[2]: "no", keys[5]: "no"}
    assert "'yse' is not an answer" in caplog.text

    copy = file.parent / "from Zoë.csv"
    copy.write_bytes(
        f"Title;;\r\nanswer;by;question\r\nn;Zoë;q{keys[0]}\r\nyes;Zoë;q{keys[3]}\r\n".encode("cp1252")
    )
    os.utime(copy, (time.time() + 9,) * 2)
    run(job)
    assert (votes(job)[keys[0]], votes(job)[keys[3]], status(job)["answers"], spent(job)) == (
        "no",
        "yes",
        5,
        6,
    )


def test_a_cancelled_file_is_put_aside_unless_someone_has_written_in_it(tmp_path):
    users = SpreadsheetUsers()
    run(job := job_for("spreadsheet", tmp_path))
    [first] = users.files(job)
    do(job, cancel_questions)
    assert (users.files(job), (first.parent / "withdrawn" / first.name).exists()) == ([], True)
    run(job)
    users.answer(job, users.standing(job)[0], "yse")
    do(job, cancel_questions)
    assert len(users.files(job)) == 1


def test_mturk_with_throttling_lost_replies_and_approval(mturk, tmp_path, monkeypatch):
    turkers = Turkers(mturk)
    job = job_for(turkers.settings, tmp_path)
    monkeypatch.setenv("AIRFLOW_CONN_AWS", "aws://dummy:dummy@")
    mturk.faults = {"CreateHIT": [None, None, "throttle", None, "lose"], "ApproveAssignment": ["lose"]}
    with Resources(job, access=crowd_access("aws")) as resources:
        for stage in (load, select_questions, post_questions):
            stage(resources)
    assert [(hit["Reward"], hit["MaxAssignments"]) for hit in mturk.hits.values()] == [("0.05", 1)] * 6
    for key in turkers.standing(job):
        turkers.answer(job, key, "yes")
    run(job)
    assert {done["AssignmentStatus"] for done in mturk.assignments.values()} == {"Approved"}
    assert not any(mturk.faults.values())  # each fault has struck
    assert (status(job)["answers"], status(job)["money"]) == (6, 0.36)


def test_mturk_finds_its_hits_after_the_request_tokens_have_run_out(mturk, tmp_path, monkeypatch):
    job = job_for(Turkers(mturk).settings, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("airflow_crowder.ledger.ledger.Ledger.mark_posted", lambda *_: None)
        do(job, load, select_questions, post_questions)
    mturk.tokens.clear()
    mturk.page_size = 2
    assert len(mturk.hits) == 6
    assert do(job, post_questions)["posted"] == len(mturk.hits) == 6


def test_mturk_frees_an_expired_hit_only_once_nobody_works_on_it(mturk, tmp_path):
    run(job := job_for(Turkers(mturk).settings, tmp_path))
    mturk.hits["HIT0"]["Expiration"] = 0
    mturk.hits["HIT1"]["NumberOfAssignmentsPending"] = 1
    do(job, collect_answers)
    assert spent(job) == 5
    assert do(job, cancel_questions)["open_questions"] == 1
    mturk.submit("HIT1", "no")
    do(job, collect_answers)
    assert (status(job)["answers"], spent(job)) == (1, 1)


def test_a_platform_that_is_down_does_not_hold_up_the_table(mturk, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    run(job := job_for(Turkers(mturk).settings, tmp_path))
    with (tmp_path / "records.csv").open("a") as records:
        records.write("\nnew,Newcomer,,private")
    mturk.faults = {"ListAssignmentsForHIT": ["throttle"] * 99}
    with pytest.raises(CrowderError, match="Rate exceeded"):
        run(job)
    assert status(job)["records"] == 13
