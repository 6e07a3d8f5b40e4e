"""The loop under one real Airflow. Each story has a DAG of its own, and they all run side by side."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest
import yaml
from distributed import Client
from playwright.sync_api import expect

from airflow_crowder import export, load_job, run, status
from airflow_crowder.api import open_job
from airflow_crowder.demo.suppliers import generate_suppliers
from airflow_crowder.pipeline.rounds import run_steps
from airflow_crowder.pipeline.steps import Step
from tests.support.airflow_servers import Dag, airflow_servers
from tests.support.people import Annotators, SpreadsheetUsers
from tests.support.processes import crowder, wait_for

pytestmark = [pytest.mark.integration, pytest.mark.timeout(1500)]

HEADER = """
from datetime import datetime, timedelta

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset

from airflow_crowder import CrowdResolution, published_asset
from airflow_crowder.operators.resolve import LoadRecordsOperator
from airflow_crowder.operators.wait import WaitForAnswersOperator

once = {"schedule": "@once", "start_date": datetime(2020, 1, 1), "max_active_runs": 1}
often = {"poll_interval": timedelta(seconds=2)}
"""
PLAIN = """
with DAG("cora", **once):
    CrowdResolution("cora.yaml", ledger_conn_id="ledger", dask_conn_id="dask", **often)

with DAG("downstream", schedule=published_asset("cora")):
    EmptyOperator(task_id="use")

with DAG("page", **once):
    CrowdResolution("page.yaml", ledger_conn_id="ledger", approval=True, **often)

# A busy scheduler fails a task whose trigger fires before it has heard that the task deferred.
with DAG("late", **once):
    CrowdResolution("late.yaml", crowd_conn_id="studio", max_wait=timedelta(seconds=12), **often)

for name, schedule in (("by_clock", timedelta(seconds=10)), ("by_asset", Asset("upstream"))):
    with DAG(name, **once | {"schedule": schedule}):
        job = {"job": f"{name}.yaml"}
        LoadRecordsOperator(task_id="load", **job) >> WaitForAnswersOperator(task_id="wait", **job, **often)
"""
BUNDLED = """
with DAG("bundled", **once):
    CrowdResolution("bundled.yaml", **often)
"""
RECORDS, TRUTH = (table.to_pandas() for table in generate_suppliers(60))
ENTITY = TRUTH.set_index("id").entity


def write_job(folder, name, records=RECORDS, **settings):
    if not isinstance(records, str):
        records.to_csv(folder / f"{name}.csv", index=False)
        records = f"{name}.csv"
    (folder / f"{name}.yaml").write_text(yaml.safe_dump({"name": name, "records": records} | settings))
    return folder / f"{name}.yaml"


def commit(repository, records, answers):
    write_job(repository, "bundled", records, crowd="spreadsheet", budget={"answers": answers})
    git = ["git", "-C", repository, "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Deploy"]):
        subprocess.run([*git, *command], check=True, capture_output=True)


@pytest.fixture(scope="module")
def world(tmp_path_factory, data, dask_address, postgres, label_studio):
    """Starts Airflow and the stories. The one with a browser runs in its test, on the main thread."""
    root, ledger = tmp_path_factory.mktemp("scheduler"), f"{postgres}/postgres"
    dags, repository = root / "dags", root / "repository"
    for folder, text in ((dags, PLAIN), (repository, BUNDLED)):
        folder.mkdir()
        (folder / "dags.py").write_text(HEADER + text)
    cora = {"records": str(data / "cora/records.csv"), "budget": {"answers": 300}, "batch_size": 150}
    simulated = {"kind": "simulated", "truth": str(data / "cora/truth.csv")}
    write_job(dags, "cora", **cora, crowd=simulated | {"delay_seconds": 25}, ledger=ledger)
    with open_job(write_job(root, "cora", **cora, crowd=simulated)) as resources:
        # Entity ids follow from the versions, so publish each round, as for people.
        while not run_steps(resources, Step.LOAD, Step.CONCLUDE)["stop_reason"]:
            pass
    alone = export(root / "cora.yaml")
    write_job(dags, "page", budget={"answers": 12}, batch_size=3, ledger=ledger)
    write_job(dags, "late", crowd="label_studio", show=["name"], budget={"answers": 30}, batch_size=11)
    for name in ("by_clock", "by_asset"):
        run(write_job(dags, name, budget={"answers": 1}))
    commit(repository, RECORDS[:-5], 3)
    local = {
        "name": "plain",
        "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
        "kwargs": {},
    }
    git = {"name": "deployed", "classpath": "airflow.providers.git.bundles.git.GitDagBundle"}
    git["kwargs"] = {"repo_url": str(repository), "tracking_ref": "main", "refresh_interval": 10}
    settings = {
        "AIRFLOW_CONN_LEDGER": ledger.replace("postgresql+psycopg", "postgres"),
        "AIRFLOW_CONN_DASK": json.dumps({"conn_type": "dask", "host": dask_address}),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([local, git]),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(root / "copies"),
    }
    with (
        Client(dask_address, set_as_default=False) as dask,
        ThreadPoolExecutor(len(STORIES)) as threads,
        pytest.MonkeyPatch.context() as patch,
        airflow_servers(root / "airflow", dags, **settings) as airflow,
    ):
        patch.setenv("AIRFLOW_HOME", str(airflow.home))
        dask.run(lambda dask_worker: setattr(dask_worker.state, "executed_count", 0))
        # In Airflow's database, which the watcher reads in another way than tasks do.
        studio = {"connection_id": "studio", "conn_type": "label_studio"}
        studio |= {"host": label_studio[0], "password": label_studio[1]}
        airflow.ann.post("/api/v2/connections", json=studio).raise_for_status()
        found = SimpleNamespace(
            airflow=airflow, root=root, dags=dags, alone=alone, dask=dask, studio=label_studio
        )
        found.stories = {
            name: threads.submit(story, found, Dag(airflow, name)) for name, story in STORIES.items()
        }
        yield found


def cora_is_resolved_on_dask_as_it_is_without_airflow(world, dag):
    assert dag.stopped(3) == "budget spent"
    assert Dag(world.airflow, "downstream").runs()
    assert all(world.dask.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert status(world.dags / "cora.yaml")["answers"] == 300
    assert export(world.dags / "cora.yaml").equals(world.alone)
    assert (world.dags / "crowder-work/cora/entities.parquet").exists()

    announced = len(Dag(world.airflow, "downstream").runs())
    world.airflow.ann.patch(dag.api, json={"is_paused": True}).raise_for_status()  # until it has published
    left, right = world.alone.drop_duplicates("entity_id").id[:2]
    assert crowder("merge", world.dags / "cora.yaml", left, right).returncode == 0
    world.airflow.ann.patch(dag.api, json={"is_paused": False}).raise_for_status()
    dag.until(lambda: len(Dag(world.airflow, "downstream").runs()) > announced, "the Asset")


def a_git_bundle_keeps_its_state_through_a_commit(world, dag):
    people = SpreadsheetUsers()
    dag.deferred("wait_for_answers", 1)
    job = load_job(world.root / "copies/deployed/tracking_repo/bundled.yaml")  # as the command line finds it
    asked = people.standing(job)
    assert len(asked) == 3

    commit(world.root / "repository", RECORDS, 4)
    assert dag.deferred("wait_for_answers", 2).startswith("changed_job")
    assert len(set(dag.rows("bundle_version", "dag_run"))) == 2
    assert (status(job)["records"], status(job)["open_questions"]) == (len(RECORDS), 4)
    assert people.standing(job)[:3] == asked

    dag.trigger()
    dag.deferred("wait_for_answers", 3)
    for key in people.standing(job):
        people.answer(job, key, "no")
    assert dag.stopped(4) == "budget spent"
    assert [found["woken_by"] for found in dag.returned("wait_for_answers")[:3]] == ["another run"] * 2 + [
        "answers"
    ]

    before = export(job).entity_id
    people.answer(job, asked[0], "yes")  # a changed answer, when no question is open
    assert dag.stopped(5) == "budget spent"
    assert not export(job).entity_id.equals(before)
    assert (len(people.standing(job)), status(job)["answers"]) == (4, 4)
    assert not list((world.root / "copies").rglob("crowder-work"))


def late_and_unsure_answers_are_published_and_a_held_back_input_is_explained(world, dag):
    people, job = Annotators(*world.studio), load_job(world.dags / "late.yaml")

    def progress():
        return status(job)["answers"], status(job)["answers_not_applied"], len(people.standing(job))

    assert dag.stopped(1) == "waiting for people"
    *unsure, last = people.standing(job)
    world.airflow.ann.patch(
        dag.api, json={"is_paused": True}
    ).raise_for_status()  # so that one run gets all ten
    for key in unsure:
        people.answer(job, key, "unsure")
    world.airflow.ann.patch(dag.api, json={"is_paused": False}).raise_for_status()
    assert dag.stopped(2) == "no usable answers"
    assert progress() == (10, 0, 11)

    people.answer(job, last, "yes")
    assert dag.stopped(3) == "waiting for people"
    assert progress() == (11, 0, 22)

    RECORDS[:20].to_csv(world.dags / "late.csv", index=False)
    dag.trigger()
    [(note,)] = wait_for(
        lambda: dag.rows("content", "dag_run JOIN dag_run_note ON id = dag_run_id"), 400, "a note"
    )
    assert re.search(r'no longer in the input.*\{"accept": "\w+"\}', note)

    RECORDS.to_csv(world.dags / "late.csv", index=False)
    people.answer(job, people.standing(job)[-1], "no")
    wait_for(lambda: dag.rows("1", "dag_run", "run_id LIKE 'publish%' AND state = 'success'"), 600, "a run")
    assert progress() == (12, 0, 22)  # after a failed run, it asks nothing


def the_schedule_ends_a_wait(world, dag):
    for number in (1, 2):
        if dag.id == "by_asset":
            [(asset,)] = wait_for(
                lambda: world.airflow.query("SELECT id FROM asset WHERE name = 'upstream'"), 400, "it"
            )
            world.airflow.ann.post("/api/v2/assets/events", json={"asset_id": asset}).raise_for_status()
        dag.deferred("wait", number)
    world.airflow.ann.patch(dag.api, json={"is_paused": True}).raise_for_status()
    assert dag.returned("wait")[0]["woken_by"] == "another run"


STORIES = {
    "cora": cora_is_resolved_on_dask_as_it_is_without_airflow,
    "bundled": a_git_bundle_keeps_its_state_through_a_commit,
    "late": late_and_unsure_answers_are_published_and_a_held_back_input_is_explained,
    "by_clock": the_schedule_ends_a_wait,
    "by_asset": the_schedule_ends_a_wait,
}


def test_approvals_hold_back_no_answer_or_decision_from_the_page(world, browser):
    dag, job, url = Dag(world.airflow, "page"), world.dags / "page.yaml", world.airflow.url
    ann, vic, api = world.airflow.ann, world.airflow.vic, "/crowder/jobs/page"

    def requests():
        return dag.rows("body", "hitl_detail JOIN task_instance ON id = ti_id")

    def queue(person=ann):
        return person.post(f"{api}/queue").raise_for_status().json()["questions"]

    def answer_one():
        ann.post(f"{api}/votes", json={"key": queue()[0]["key"], "answer": "no"}).raise_for_status()

    first = dag.deferred("approve_spend", 1)
    [(body,)] = requests()
    shown = vic.get(re.search(r"\]\((.*)\)", body)[1]).raise_for_status().text
    names = RECORDS.set_index("id").name[re.findall(r"'(S\d+)'", body)]
    assert ("Post 3 questions" in body, len(names), queue()) == (True, 6, [])
    assert all(name.split()[0] in shown and name not in body for name in names)
    dag.reply("Approve", first)

    dag.deferred("wait_for_answers", 1)
    for path in ("", "jobs", "jobs/page/report", "jobs/page/questions", "jobs/page/entity?record=S00001"):
        assert httpx.get(f"{url}/crowder/{path}", timeout=120).status_code == 401
    assert queue(vic) == []
    assert vic.post(f"{api}/votes", json={"key": "", "answer": "no"}).status_code == 403
    links = ann.get(f"{dag.api}/dagRuns/{first}/taskInstances/crowder.publish/links").json()
    assert vic.get(links["extra_links"]["Report"]).is_success
    answer_one()

    dag.deferred("approve_spend", 2)
    answer_one()  # while the request is pending
    third = dag.deferred("approve_spend", 3)
    assert (status(job)["answers"], status(job)["answers_not_applied"]) == (2, 0)
    dag.reply("Reject", third)

    dag.deferred("wait_for_answers", 3)
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(url)
    page.fill("[name=username]", "ann")
    page.fill("[name=password]", "a")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Crowder").click()
    frame = page.frame_locator("iframe")
    frame.locator("#job").select_option("page")
    expect(frame.locator("#question")).to_be_visible(timeout=120_000)
    frame.locator("#pair").click()
    page.keyboard.press("n")
    dag.until(lambda: status(job)["answers"] == 3, "the vote")
    page.close()
    assert dag.stopped(4) == "not approved"

    left, right = ENTITY.drop_duplicates().index[:2]
    ann.post(f"{api}/decisions", json={"action": "merge", "left": left, "right": right}).raise_for_status()
    assert dag.stopped(5) == "not approved"
    assert pd.read_parquet(status(job)["published"]).set_index("id").entity_id[[left, right]].nunique() == 1
    assert len(requests()) == 3
    assert sum(found["posted"] for found in dag.returned("post_questions")) == 3
    with open_job(job) as resources:
        assert [vote.worker for vote in resources.ledger.votes()] == ["ann"] * 3


@pytest.mark.parametrize("dag_id", STORIES)
def test_story(world, dag_id):
    world.stories[dag_id].result()
