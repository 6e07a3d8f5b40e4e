"""A job with its ledger in PostgreSQL and everything else on S3."""

import json
import logging
from io import BytesIO
from types import SimpleNamespace

import pandas as pd
import pytest
from airflow.sdk.exceptions import AirflowFailException, TaskDeferred
from botocore.credentials import Credentials, ReadOnlyCredentials
from fastapi.testclient import TestClient

from airflow_crowder import InputError, run
from airflow_crowder.api import open_job
from airflow_crowder.hooks.storage import using_storage
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.operators import resolve
from airflow_crowder.parallel import task_input
from airflow_crowder.pipeline.forget import forget
from airflow_crowder.results.export import export
from airflow_crowder.review.app import review_app
from airflow_crowder.store.array_files import WorkspaceArrayStore
from airflow_crowder.tables.locations import expand, locate
from airflow_crowder.triggers.answers import AnswersTrigger
from tests.support.s3_server import KEY, SECRET, aws_connection
from tests.support.tasks import execute, execute_until, tasks_of

PASSWORD = "dummy-ledger-password"


def test_a_whole_job_keeps_nothing_on_disk_and_shows_no_secret(
    write_job, tmp_path, bucket, postgres_url, dask_address, monkeypatch, caplog
):
    from airflow_crowder.plugin import gate

    records = (tmp_path / "records.csv").read_bytes()
    entity = pd.read_csv(tmp_path / "truth.csv", index_col="id").entity
    bucket.put("in/records.csv", records)
    s3 = f"s3://{bucket.name}"
    places = {"records": f"{s3}/in/*.csv", "workspace": f"{s3}/work", "output": f"{s3}/out/entities.csv"}
    job = write_job(crowd=None, budget={"answers": 5}, **places)
    on_disk = set(tmp_path.rglob("*"))
    monkeypatch.setenv(
        "AIRFLOW_CONN_LEDGER", f"postgres://crowder:{PASSWORD}@{postgres_url.partition('@')[2]}"
    )
    monkeypatch.setenv("AIRFLOW_CONN_DASK", json.dumps({"conn_type": "dask", "host": dask_address}))
    monkeypatch.setattr(resolve, "enlist", (listed := []).append)
    monkeypatch.setattr(task_input, "LARGE_BYTES", 0)
    written, put = [], WorkspaceArrayStore.put

    def noting(store, name, arrays):
        written.append((name, [array.tobytes() for array in arrays.values()]))
        return put(store, name, arrays)

    monkeypatch.setattr(WorkspaceArrayStore, "put", noting)
    caplog.set_level(logging.INFO)

    tasks = tasks_of(job, ledger_conn_id="ledger", dask_conn_id="dask", storage_conn_id="storage")
    first = execute_until("post_questions", tasks)
    with pytest.raises(TaskDeferred) as deferred:
        execute(tasks["wait_for_answers"])
    carried = deferred.value.trigger.serialize()[1]
    trigger = AnswersTrigger(**carried)
    assert trigger._look() is None

    monkeypatch.setattr(gate, "listings", lambda: {"suppliers": listed[0]})
    monkeypatch.setattr(gate.AirflowReviewer, "_may", lambda *_: True)
    app = review_app(lambda: gate.AirflowReviewer(SimpleNamespace(get_name=lambda: "ann")))
    page = TestClient(app, headers={"X-Crowder": "1"})
    while questions := page.post("/jobs/suppliers/queue").raise_for_status().json()["questions"]:
        for question in questions:
            answer = "yes" if entity[question["left"]] == entity[question["right"]] else "no"
            page.post(
                "/jobs/suppliers/votes", json={"key": question["key"], "answer": answer}
            ).raise_for_status()
    assert trigger._look() == "answers"

    second = execute_until("publish", tasks)
    report = page.get("/jobs/suppliers/report").raise_for_status().text
    assert (first["publish"]["answers"], second["publish"]["answers"]) == (0, 5)
    assert second["publish"]["location"] == places["output"]
    stored = bucket.contents()
    published = pd.read_csv(BytesIO(stored["out/entities.csv"]))
    assert published.id.tolist() == entity.index.tolist()
    assert published.entity_id.nunique() == second["publish"]["entities"] < len(entity) / 2
    assert set(tmp_path.rglob("*")) == on_disk
    # The workers found their inputs in the bucket, and put the measures there themselves.
    assert {name for name, _ in written} == {"probe", "input"}
    assert any("-measures-" in name for name in stored)
    assert not any("-input-" in name for name in stored)

    bucket.put("in/records.csv", records + b"\n")
    assert trigger._look() == "new input"

    ledger = Ledger(postgres_url, "suppliers")
    seen = repr([first, second, carried, listed, ledger.entry(), report, caplog.text, stored, written])
    ledger.close()
    assert SECRET not in seen
    assert PASSWORD not in seen


def test_without_airflow_the_keys_come_from_the_environment(
    write_job, tmp_path, bucket, s3_endpoint, monkeypatch
):
    expected = run(write_job(budget={"answers": 0}))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    options = f"?endpoint_override={s3_endpoint}&region=us-east-1"
    records = bucket.put("records.csv", (tmp_path / "records.csv").read_bytes()) + options
    job = write_job(
        budget={"answers": 0}, records=records, workspace=f"s3://{bucket.name}{options}", ledger="l.db"
    )
    assert run(job).equals(expected)
    assert {"suppliers/entities.parquet", "suppliers/entities-changes/000001.parquet"} <= set(
        bucket.contents()
    )


def test_a_failed_write_leaves_the_old_object(bucket):
    with (
        using_storage("storage"),
        pytest.raises(KeyError),
        locate(bucket.put("a", b"old")).replace() as stream,
    ):
        stream.write(b"half")
        raise KeyError
    assert bucket.contents() == {"a": b"old"}


def test_a_file_follows_renewed_keys(bucket, monkeypatch):
    keys = [ReadOnlyCredentials(KEY, "expired", None)]
    monkeypatch.setattr(Credentials, "get_frozen_credentials", lambda _: keys[-1])
    with using_storage("storage"):
        folder = locate(f"s3://{bucket.name}")
    with pytest.raises(OSError, match="SIGNATURE_DOES_NOT_MATCH"):
        folder.children()
    keys.append(ReadOnlyCredentials(KEY, SECRET, None))
    url = bucket.put("a", b"")
    assert list(map(str, folder.children())) == [url]


def test_a_wrong_connection_is_named_without_its_secret(bucket, s3_endpoint, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WRONG", aws_connection(s3_endpoint, "wrong-secret"))
    with using_storage("wrong"), pytest.raises(OSError, match="ACCESS_DENIED") as raised:
        expand(bucket.put("a.csv", b"id"))
    assert "wrong-secret" not in str(raised.value)
    monkeypatch.setenv("AIRFLOW_CONN_WRONG", "postgres://127.0.0.1")
    with pytest.raises(InputError, match="Give it the type `aws`"):
        using_storage("wrong")


@pytest.mark.parametrize(
    "url", ["postgresql://ann:hush@127.0.0.1:1/a", "postgresql://127.0.0.1:1/a?password=hush"]
)
def test_a_dag_takes_the_ledgers_password_only_from_a_connection(write_job, url):
    with pytest.raises(AirflowFailException, match="set `ledger_conn_id`") as raised:
        execute(tasks_of(write_job(ledger=url))["load_records"])
    assert "hush" not in str(raised.value)


def test_a_lost_object_is_rebuilt_and_forgetting_names_the_older_versions(write_job, tmp_path, bucket):
    bucket.client.put_bucket_versioning(Bucket=bucket.name, VersioningConfiguration={"Status": "Enabled"})
    job = write_job(workspace=f"s3://{bucket.name}/work", ledger="ledger.sqlite", budget={"answers": 0})
    with using_storage("storage"):
        before = run(job)
        bucket.client.delete_object(
            Bucket=bucket.name, Key=next(k for k in bucket.contents() if "-text-" in k)
        )
        assert run(job).equals(before)
        with open_job(job) as resources:
            export(resources, f"s3://{bucket.name}/out.csv")
            left = forget(resources, ["S00001"])["out_of_reach"]
    for place in ("work/suppliers", "out.csv"):
        assert any(line.startswith(f"Older versions of s3://{bucket.name}/{place},") for line in left)
    assert b"S00001" not in bucket.contents()["out.csv"]
