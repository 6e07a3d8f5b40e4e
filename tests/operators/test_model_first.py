"""The example DAG with a language model and the review page. A stand-in on loopback plays the model's host."""

import json
import shutil
from contextlib import suppress

import pandas as pd
import pytest
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk.exceptions import AirflowSkipException, DagRunTriggerException, TaskDeferred

from airflow_crowder import status
from airflow_crowder.api import open_job
from tests.support.examples import DAGS
from tests.support.llm_server import says
from tests.support.review_page import page_of
from tests.support.tasks import execute


@pytest.mark.integration
def test_the_model_answers_through_its_connection_and_people_on_the_page(
    llm, write_job, tmp_path, variables, monkeypatch
):
    connection = {"conn_type": "pydanticai", "host": llm.host, "password": "its-key"}
    monkeypatch.setenv("AIRFLOW_CONN_PYDANTICAI_DEFAULT", json.dumps(connection))
    (tmp_path / "data").mkdir()
    records = pd.read_csv(shutil.copy(tmp_path / "records.csv", tmp_path / "data/suppliers.csv"), dtype=str)
    entity = pd.read_csv(tmp_path / "truth.csv", index_col="id").entity
    job = tmp_path / "model_first.yaml"
    job.write_text((DAGS / job.name).read_text().replace("{money: 1}", "{money: 0.06}"))  # for a small table
    dag = DagBag(shutil.copy(DAGS / "model_first.py", tmp_path)).dags["model_first"]

    def run_round():
        for task in dag.topological_sort():
            with suppress(AirflowSkipException, DagRunTriggerException, TaskDeferred):
                execute(task)

    def judge(request):
        one, other = ({*entity[records.id[records.name == side["name"]]]} for side in request.pair)
        return says("yes" if one & other else "no") if len(request.pair[0]["name"]) % 4 else says("unsure")

    llm.reply = judge
    with open_job(job) as resources:
        page = page_of(resources)
        for _ in range(10):
            run_round()
            if queue := page.post("/jobs/model_first/queue").json()["questions"]:
                break
        question = queue[0]
        answer = "yes" if entity[question["left"]] == entity[question["right"]] else "no"
        page.post(
            "/jobs/model_first/votes", json={"key": question["key"], "answer": answer}
        ).raise_for_status()
        run_round()
        assert {vote.worker for vote in resources.ledger.votes()} == {"anthropic:claude-haiku-4-5", "ann"}
    assert status(job)["answers"] == len(llm.requests) + 1 == 21
    assert b"its-key" not in (tmp_path / "work/ledger.sqlite").read_bytes() + str(variables).encode()
