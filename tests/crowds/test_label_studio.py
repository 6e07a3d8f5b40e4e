"""A real Label Studio, also behind a proxy that makes it act as other installations do."""

import pytest

from airflow_crowder import CrowderError, run, status
from airflow_crowder.config.crowds import Budget
from airflow_crowder.crowds.label_studio_api import LabelStudioApi
from airflow_crowder.hooks.label_studio import LabelStudioHook
from airflow_crowder.stages.cancel import cancel_questions
from airflow_crowder.stages.collect import collect_answers
from airflow_crowder.stages.load import load
from airflow_crowder.stages.post import post_questions
from airflow_crowder.stages.select import select_questions
from tests.crowds.test_contract import do, spent, votes
from tests.support import kills
from tests.support.people import Annotators, job_for
from tests.support.proxy import proxy_to


@pytest.fixture
def annotators(label_studio, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", label_studio[1])
    return Annotators(*label_studio)


@pytest.fixture
def proxy(label_studio):
    with proxy_to(label_studio[0]) as server:
        yield server


@pytest.fixture
def proxied_job(annotators, proxy, tmp_path):
    return job_for(annotators.settings | {"url": proxy.url}, tmp_path)


@pytest.mark.parametrize(("under", "code"), [("/", 404), ("/api/tasks", 404), ("/", 200)])
def test_a_proxy_s_own_page_frees_no_question(annotators, proxy, proxied_job, under, code):
    run(job := proxied_job)
    proxy.rule = lambda request: (code, b"<h1>nginx</h1>") if request.url.path.startswith(under) else None
    for stage in (collect_answers, cancel_questions):
        with pytest.raises(CrowderError, match=f"answered {code}"):
            do(job, stage)
    assert status(job)["open_questions"] == spent(job) == 6
    proxy.rule = lambda request: None
    run(job)
    assert len(annotators.standing(job)) == 6


def test_a_deleted_project_frees_its_questions(annotators, tmp_path):
    run(job := job_for(annotators.settings, tmp_path))
    annotators.api.call("DELETE", f"projects/{annotators.tasks(job)[0]['project']}/")
    do(job, collect_answers)
    assert spent(job) == 0
    run(job)
    assert len(annotators.standing(job)) == spent(job) == 6


def test_small_pages_hide_no_task_even_if_one_is_deleted_between_two(annotators, proxy, proxied_job):
    doomed = []

    def capped(request):  # as the server's TASK_API_PAGE_SIZE_MAX does
        if "page_size" in request.url.params:
            request.url = request.url.copy_set_param("page_size", 2)
        if request.url.params.get("page") == "2" and doomed:
            annotators.api.call("DELETE", f"tasks/{doomed.pop()['id']}/")

    proxy.rule = capped
    run(job := proxied_job)
    run(job)
    keys = annotators.standing(job)
    assert len(keys) == len(set(keys)) == status(job)["open_questions"] == 6
    for key in keys[1:]:
        annotators.answer(job, key, "yes")
    doomed.append(annotators.tasks(job)[0])
    do(job, collect_answers)
    assert (set(votes(job)), spent(job), doomed) == (set(keys[1:]), 5, [])


def test_a_server_that_imports_in_the_background_gets_no_task_twice(annotators, proxy, proxied_job):
    imports = []

    def queued(request):  # as the paid editions do
        if request.url.path.endswith(("/import", "/tasks/bulk/")):
            imports.append(request)
            return 201, b'{"import": 1}'

    proxy.rule, job = queued, proxied_job
    do(job, load, select_questions)
    assert kills.killed(job, post_questions, 7)  # just after the fourth request, which brings the first task
    do(job, post_questions)
    for request in imports:
        proxy.client.send(request).raise_for_status()
    keys = annotators.standing(job)
    assert len(keys) == len(set(keys)) == status(job)["open_questions"] == 6


def test_a_second_task_for_a_question_is_closed_and_an_answer_counts_on_either(annotators, tmp_path):
    run(job := job_for(annotators.settings, tmp_path, answers=2))
    tasks = annotators.tasks(job)
    annotators.api.call(
        "POST", f"projects/{tasks[0]['project']}/import", json=[{"data": t["data"]} for t in tasks]
    )
    annotators.answer(job, key := tasks[0]["data"]["crowder_key"], "no")
    do(job, collect_answers)
    assert (votes(job), spent(job)) == ({key: "no"}, 2)
    assert [task["is_labeled"] for task in annotators.tasks(job)] == [True, False, True, True]


def test_skips_edits_and_deleted_tasks(annotators, tmp_path):
    run(job := job_for(annotators.settings, tmp_path))
    keys, tasks = annotators.standing(job), annotators.tasks(job)
    annotators.answer(job, keys[0], "yes", was_cancelled=True)
    annotators.answer(job, keys[1], "Purple")
    annotators.answer(job, keys[2], "yes")
    annotators.api.call("DELETE", f"tasks/{tasks[3]['id']}/")
    do(job, collect_answers)
    assert votes(job) == {keys[2]: "yes"}
    assert spent(job) == 4  # the deleted task and the one closed with an unknown choice have lapsed
    annotators.answer(job, keys[2], "no")
    do(job, collect_answers)
    assert (votes(job), spent(job)) == ({keys[2]: "no"}, 4)

    do(job, cancel_questions)
    assert [task["is_labeled"] for task in annotators.tasks(job)] == [True] * 5
    annotators.answer(job, keys[4], "yes")
    do(job, collect_answers)
    assert votes(job)[keys[4]] == "yes"


def test_the_latest_instructions_show(annotators, tmp_path):
    run(job := job_for(annotators.settings, tmp_path, answers=1, instructions="Old"))
    run(job.model_copy(update={"instructions": "A <b> is B", "budget": Budget(answers=2)}))
    [project] = annotators.api.pages("projects/", "results", title=job.name)
    assert project["expert_instruction"] == "A &lt;b&gt; is B"


def test_both_kinds_of_token_work(label_studio, monkeypatch):
    url, legacy = label_studio
    personal = LabelStudioApi(url, legacy).call("POST", "token/")["token"]
    for token, works in ((legacy, True), (personal, True), ("wrong", False)):
        monkeypatch.setenv(
            "AIRFLOW_CONN_LS", f'{{"conn_type": "label_studio", "host": "{url}", "password": "{token}"}}'
        )
        connected, message = LabelStudioHook("ls").test_connection()
        assert connected == works
        assert token not in message
