"""What ends a wait or a request for approval, and what follows. The operators run in this process."""

from asyncio import run as run_async
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta

import pytest
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowSkipException,
    DagRunTriggerException,
    DownstreamTasksSkipped,
    TaskDeferred,
)
from markdown_it import MarkdownIt

from airflow_crowder import CrowderError, export, run, status
from airflow_crowder.api import open_job
from airflow_crowder.ledger.decisions import Action
from airflow_crowder.operators import approve
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.pipeline.watch import Wait, unpublished_feedback
from airflow_crowder.plugin.runs import RunKind
from airflow_crowder.report.questions import render_questions
from airflow_crowder.stewardship.decisions import decide
from airflow_crowder.triggers.answers import AnswersTrigger
from tests.support.people import Reviewers, job_for, people  # noqa: F401
from tests.support.tasks import context_of, execute, execute_until, tasks_of

pytestmark = pytest.mark.usefixtures("variables")


@pytest.fixture(autouse=True)
def requests(monkeypatch):
    """The bodies of the requests for approval."""
    bodies = []
    monkeypatch.setattr(approve, "upsert_hitl_detail", lambda *request, **_: bodies.append(request[3]))
    return bodies


def deferral(task):
    with pytest.raises(TaskDeferred) as deferred:
        execute(task)
    return deferred.value


def pending(job):
    """A round's tasks, and a function that resumes its request for approval with an event."""
    tasks = tasks_of(job, approval=True)
    execute_until("select_questions", tasks)
    task, deferred = tasks["approve_spend"], deferral(tasks["approve_spend"])

    def resume(choice=None, **event):
        reply = {"chosen_options": [choice], "responded_at": datetime.now(UTC), "responded_by_user": None}
        task.returned = task.execute_complete(
            context_of(task), event or reply | {"params_input": {}}, **deferred.kwargs
        )

    return tasks, resume


def test_a_few_answers_end_a_wait_once_people_have_paused(people, tmp_path):  # noqa: F811
    run(job := job_for(people.settings, tmp_path))
    with open_job(job) as resources:
        wait = Wait.beginning(resources)
        assert (
            {wait.reason_to_end(resources) for _ in range(6)} == {unpublished_feedback(resources)} == {None}
        )
        people.answer(job, people.standing(job)[0], "yes")
        assert [wait.reason_to_end(resources) for _ in range(5)] == [None] * 4 + ["answers"]
        assert unpublished_feedback(resources)
        run(job)
        assert unpublished_feedback(resources) is None
    assert (status(job)["answers"], status(job)["answers_not_applied"]) == (1, 0)


@pytest.mark.parametrize("reason", ["deadline", "new input", "answers", "decisions"])
def test_what_ends_a_wait(write_job, tmp_path, reason):
    tasks = tasks_of(job := write_job(crowd="review", batch_size=3), max_wait=timedelta(0))
    execute_until("post_questions", tasks)
    if reason == "decisions":  # before the wait begins
        with open_job(job) as resources:
            decide(resources, Action.MERGE, "S00001", "S00002", "ann")
    trigger = AnswersTrigger(**deferral(tasks["wait_for_answers"]).trigger.serialize()[1])
    if reason == "new input":
        (tmp_path / "records.csv").write_text("id,name\n1,a\n")
    elif reason == "answers":
        Reviewers().answer(job, Reviewers().standing(job)[0], "yes")
    assert run_async(anext(trigger.run())).payload == {"reason": reason}


def test_a_glance_sees_the_pages_answers_and_does_not_count_as_a_quiet_look(write_job):
    run(job := write_job(crowd="review", batch_size=6))
    first, second, *_ = Reviewers().standing(job)
    with open_job(job) as resources:
        wait = Wait.beginning(resources)
        Reviewers().answer(job, first, "yes")
        assert {wait.reason_to_end(resources, glance=True) for _ in range(6)} == {None}
        Reviewers().answer(job, second, "yes")
        assert wait.reason_to_end(resources, glance=True) == "answers"


@pytest.mark.parametrize("job_changes", [False, True])
def test_the_run_that_waited_publishes_the_answers_and_another_asks_on(write_job, job_changes):
    tasks = tasks_of(job := write_job(crowd="review", batch_size=3))
    execute_until("post_questions", tasks)
    with pytest.raises(AirflowSkipException, match="No answer"):
        execute(tasks["publish_answers"])
    for key in Reviewers().standing(job):
        Reviewers().answer(job, key, "no")
    execute(tasks["wait_for_answers"])
    if job_changes:
        write_job(crowd="review", preset="paper")
    with pytest.raises(AirflowSkipException) if job_changes else nullcontext():
        assert execute(tasks["publish_answers"])["answers"] == 3
    assert status(job)["answers_not_applied"] == 3 * job_changes
    assert tasks["publish_answers"].outlets == tasks["publish"].outlets
    with pytest.raises(DagRunTriggerException):
        execute(tasks["next_round"])


def test_one_run_asks_a_crowd_that_answers_at_once_everything_unless_it_only_publishes(write_job):
    tasks = tasks_of(job := write_job())
    execute_until("collect_answers", tasks)
    assert execute(tasks["ask_at_once"], run_id="publish__1")["rounds"] == 0
    found = execute_until("next_round", tasks)
    assert (found["publish"]["version"], found["publish"]["answers"]) == (1, 30)
    assert found["next_round"] == {"stop_reason": "budget spent"}
    assert "ask_at_once" not in tasks_of(job, approval=True)


def test_a_failing_crowd_fails_the_run_only_after_it_has_published(write_job):
    tasks = tasks_of(write_job(crowd={"kind": "function", "function": "operator:truediv"}))
    assert execute_until("select_questions", tasks)["publish"]["version"] == 1
    with pytest.raises(CrowderError, match="function raised"):
        execute(tasks["post_questions"])


@pytest.mark.parametrize(("given", "retries"), [({}, 2), ({"retries": 7}, 7), ({"retries": 0}, 0)])
def test_a_wait_outlives_a_scheduler_that_fails_it_for_resuming_early(write_job, given, retries):
    tasks = tasks_of(write_job(), approval=True, default_args=given)
    assert tasks["wait_for_answers"].retries == tasks["approve_spend"].retries == retries


def test_a_request_waits_although_nothing_is_posted_and_new_input_ends_it(write_job, tmp_path):
    tasks = tasks_of(write_job(crowd="review"), approval=True)
    execute_until("select_questions", tasks)
    trigger = deferral(tasks["approve_spend"]).trigger
    assert trigger._look() is None
    (tmp_path / "records.csv").write_text("id,name\n1,a\n")
    assert trigger._look() == "new input"


def test_only_the_questions_that_were_shown_are_posted(write_job, requests):
    tasks, resume = pending(write_job(crowd={"kind": "review", "price": "0.5"}, batch_size=4))
    assert "Post 4 questions to the `review` crowd, at a cost of 2.00" in requests[0]
    assert execute(tasks["post_questions"]) == {"posted": 0}  # as after the request was marked as a success
    resume("Approve")
    with open_job(write_job(crowd={"kind": "review", "price": "0.5"}, batch_size=9)) as resources:
        assert Step.SELECT.run(resources) == {"selected": 5}  # another run's
    assert execute(tasks["post_questions"]) == {"posted": 4}


@pytest.mark.parametrize("event", [{"choice": "Reject"}, {"reason": "deadline"}])
def test_after_a_rejection_only_a_new_run_asks_again(write_job, requests, event):
    tasks, resume = pending(job := write_job(crowd="review"))
    with pytest.raises(DownstreamTasksSkipped) as skipped:
        resume(**event)
    assert skipped.value.tasks == ["crowder.post_questions"]
    assert execute(tasks["wait_for_answers"])["open_questions"] == status(job)["open_questions"] == 0
    assert execute(tasks["next_round"]) == {"stop_reason": "not approved"}
    assert execute(tasks["select_questions"], run_id="round__1") == {"selected": 0}
    assert (execute(tasks["approve_spend"]), len(requests)) == (None, 1)
    with pytest.raises(AirflowSkipException):
        execute(tasks["select_questions"], run_id="publish__1")
    assert execute(tasks["select_questions"], run_id="scheduled__1") == {"selected": 10}


@pytest.mark.parametrize("cause", ["cleared", "price raised", "decided elsewhere"])
def test_a_request_that_is_out_of_date_approves_nothing_and_is_made_anew(write_job, cause):
    tasks, resume = pending(write_job(crowd="review"))
    with pytest.raises(DownstreamTasksSkipped):
        if cause == "cleared":
            execute(tasks["approve_spend"], try_number=2)
        if cause == "decided elsewhere":
            resume(reason="decisions")
        write_job(crowd={"kind": "review", "price": 9})
        resume("Approve")
    assert execute(tasks["post_questions"]) == {"posted": 0}
    execute(tasks["wait_for_answers"])
    with pytest.raises(DagRunTriggerException):
        execute(tasks["next_round"])


def test_an_approver_reads_ids_and_records_as_text(tmp_path, requests):
    ids = ["![x](http://example.com/x)", "<img src=x>", "```\n\n# big", "[a](b)"]
    rows = [f'"{name}",Acme {number // 2},<script>secret</script>' for number, name in enumerate(ids)]
    (tmp_path / "records.csv").write_text("\n".join(["id,name,remark", *rows]))
    pending(job := job_for("review", tmp_path))
    body = MarkdownIt().render(requests[0])
    assert all(
        text in body for text in ("![x](http://example.com/x)", "&lt;img src=x&gt;", "# big", "[a](b)")
    )
    assert (body.count("<a "), "<img" in body, "<h1" in body, "secret" in body) == (1, False, False, False)
    with open_job(job) as resources:
        page = render_questions(resources)
    assert "&lt;script&gt;secret" in page
    assert "<img" not in page


def test_a_run_that_only_publishes_applies_a_decision_while_the_input_is_held_back(write_job, tmp_path):
    run(job := write_job(budget={"answers": 0}))
    (file := tmp_path / "records.csv").write_text("\n".join(file.read_text().splitlines()[:100]))
    with open_job(job) as resources:
        decide(resources, Action.MERGE, "S00001", "S00200", "ann")
    tasks = tasks_of(job)
    with pytest.raises(AirflowFailException, match="Held back"):
        execute(tasks["load_records"])
    for name in ("load_records", "collect_answers", "train_mapping", "resolve", "publish"):
        execute(tasks[name], run_id=RunKind.PUBLISH_ONLY.run_id("a decision"))
    entity = export(job).set_index("id").entity_id
    assert (len(entity), entity["S00001"]) == (205, entity["S00200"])
    assert status(job)["stop_reason"] == "input held back"
