"""What every crowd must do. Those that answer at once take part where that makes sense."""

from itertools import count

import pytest

from airflow_crowder import run, status
from airflow_crowder.api import open_job
from airflow_crowder.config.crowds import Budget
from airflow_crowder.stages.cancel import cancel_questions
from airflow_crowder.stages.collect import collect_answers
from airflow_crowder.stages.load import load
from airflow_crowder.stages.post import post_questions
from airflow_crowder.stages.select import select_questions
from tests.support import kills
from tests.support.people import HOSTILE, job_for, people  # noqa: F401

# ruff: noqa: F811


def always_yes(left, right):
    return True


def do(job, *stages):
    with open_job(job) as resources:
        return [stage(resources) for stage in stages][-1]


def votes(job):
    return {vote.question: vote.answer for vote in do(job, lambda resources: resources.ledger.votes())}


def spent(job):
    return do(job, lambda resources: resources.ledger.spending().answers)


def test_answers_come_back_in_parts_and_count_once(people, tmp_path):
    run(job := job_for(people.settings, tmp_path))
    assert (status(job)["stop_reason"], status(job)["open_questions"]) == ("waiting for people", 6)
    given = dict(zip(people.standing(job), ["yes", "no", "unsure"] * 2, strict=True))
    for some in (list(given)[:2], [], list(given)[2:]):
        for key in some:
            people.answer(job, key, given[key])
        run(job)
    assert votes(job) == given
    assert sorted(people.standing(job)) == sorted(given)
    assert (status(job)["stop_reason"], status(job)["answers"], spent(job)) == ("budget spent", 6, 6)


def test_text_stays_text_and_only_shown_fields_leave(people, tmp_path):
    job = job_for(people.settings, tmp_path, batch_size=6)
    do(job, load, select_questions, post_questions)
    text = people.text(job)
    assert all(hostile in text for hostile in HOSTILE)
    assert "private" not in text
    assert "hidden0" not in text


def test_cancelling_keeps_answers_and_frees_the_rest(people, tmp_path):
    run(job := job_for(people.settings, tmp_path))
    people.answer(job, key := people.standing(job)[0], "yes")
    assert do(job, cancel_questions)["withdrawn"] == 5
    assert (votes(job), spent(job), status(job)["open_questions"]) == ({key: "yes"}, 1, 0)


@pytest.mark.parametrize("people", ["spreadsheet", "label_studio"], indirect=True)
def test_answers_to_withdrawn_questions_pass_no_cap_and_are_not_lost(people, tmp_path):
    run(job := job_for(people.settings, tmp_path, answers=3))
    old = people.standing(job)
    people.answer(job, old[0], "yes")
    do(job, cancel_questions)
    run(job)
    new = [key for key in people.standing(job) if key not in old]
    for key in old[1:]:
        people.answer(job, key, "yes")
    assert do(job, collect_answers) == {"collected": 2, "withdrawn": 2, "open_questions": 0}
    people.answer(job, old[1], "no")
    for file in tmp_path.glob("*/questions/withdrawn/*"):  # someone had taken a copy
        file.rename(file.parent.parent / file.name)
    for key in new:
        people.answer(job, key, "yes")
    run(job)
    assert (votes(job), spent(job)) == (dict(zip(old, ["yes", "no", "yes"], strict=True)), 3)
    run(job := job.model_copy(update={"budget": Budget(answers=5)}))
    assert (set(votes(job)), spent(job)) == ({*old, *new}, 5)


def test_a_money_cap_holds(people, tmp_path):
    settings = {"kind": people.settings} if isinstance(people.settings, str) else people.settings
    job = job_for(settings | {"price": "0.05"}, tmp_path)
    run(job := job.model_copy(update={"budget": Budget(money=job.crowd.cost * 7 / 2)}))
    assert len(people.standing(job)) == 3


def test_a_kill_at_any_step_of_posting_puts_no_question_up_twice(people, tmp_path):
    for step in count():
        job = job_for(people.settings, tmp_path, answers=2)
        do(job, load, select_questions)
        if not kills.killed(job, post_questions, step):
            break
        do(job, select_questions, post_questions)
        assert len(people.standing(job)) == len(set(people.standing(job))) == spent(job) == 2
    assert step >= 4


@pytest.mark.parametrize("stage", [collect_answers, cancel_questions])
def test_a_kill_at_any_step_of_collecting_or_cancelling_loses_no_vote(people, tmp_path, stage):
    for step in count():
        job = job_for(people.settings, tmp_path, answers=2)
        do(job, load, select_questions, post_questions)
        people.answer(job, key := people.standing(job)[0], "no")
        was_killed = kills.killed(job, stage, step)
        do(job, stage)
        assert (votes(job), status(job)["answers"]) == ({key: "no"}, 1)
        assert spent(job) == (2 if stage is collect_answers else 1)
        if not was_killed:
            break
    # The page's votes are in the ledger already, so collecting them has no step at which to be killed.
    assert step >= (0 if people.settings == "review" and stage is collect_answers else 2)


def test_two_runs_at_once_post_and_count_each_question_once(people, tmp_path):
    def twice(stage):
        processes = [kills.start(job, stage) for _ in range(2)]
        assert [process.join() or process.exitcode for process in processes] == [0, 0]

    job = job_for(people.settings, tmp_path)
    do(job, load, select_questions)
    twice(post_questions)
    keys = people.standing(job)
    assert len(keys) == len(set(keys)) == 6
    for key in keys:
        people.answer(job, key, "yes")
    twice(collect_answers)
    assert status(job)["answers"] == spent(job) == 6


@pytest.mark.parametrize("kind", ["function", "simulated"])
def test_crowds_that_answer_at_once_survive_a_kill_at_any_step(tmp_path, kind):
    settings = (
        {"function": f"{__name__}:always_yes"} if kind == "function" else {"truth": tmp_path / "truth.csv"}
    )
    for stage in (post_questions, collect_answers):
        for step in count():
            job = job_for({"kind": kind, **settings}, tmp_path, answers=2)
            do(job, load, select_questions, *([post_questions] if stage is collect_answers else []))
            was_killed = kills.killed(job, stage, step)
            do(job, select_questions, post_questions, collect_answers)
            assert status(job)["answers"] == spent(job) == 2
            if not was_killed:
                break
        # Before and after each of two commits. A function's votes are committed while posting.
        assert step >= (0 if kind == "function" and stage is collect_answers else 4)
