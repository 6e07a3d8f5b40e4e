"""What tasks tell OpenLineage, through its provider's own extractor, and Airflow's metrics."""

import pytest
from airflow.providers.common.compat.sdk import Stats
from airflow.providers.openlineage.extractors.base import DefaultExtractor
from airflow.providers.postgres.hooks.postgres import PostgresHook

from airflow_crowder import status
from tests.support.tasks import execute_until, tasks_of


def datasets(task):
    lineage = DefaultExtractor(task).extract_on_complete(None)
    return [
        {(dataset.namespace, dataset.name) for dataset in side} for side in (lineage.inputs, lineage.outputs)
    ]


def test_lineage_runs_from_the_queried_tables_to_the_published_ones(write_job, tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", "postgres://ann:secret@db.example/dwh")
    monkeypatch.setattr(PostgresHook, "get_first", lambda *_: ["public"])  # its only request, for the schema
    tasks = tasks_of(
        write_job(records="rows.parquet", golden_output="golden.csv"),
        sql_conn_id="warehouse",
        records_sql="SELECT * FROM erp.vendors JOIN addresses USING (id)",
        entities_table="mdm.entities",
        golden_table="golden",
    )

    def tables(*names):
        return {("postgres://db.example:5432", f"dwh.{name}") for name in names}

    def files(*names):
        return {("file", str(tmp_path / name)) for name in names}

    assert datasets(tasks["query_records"]) == [
        tables("erp.vendors", "public.addresses"),
        files("rows.parquet"),
    ]
    assert datasets(tasks["load_records"]) == [files("rows.parquet"), files("work/suppliers")]
    assert datasets(tasks["publish"]) == [
        files("work/suppliers"),
        files("work/suppliers/entities.parquet", "golden.csv") | tables("mdm.entities", "public.golden"),
    ]


@pytest.mark.parametrize(
    ("location", "dataset"),
    [
        ("s3://lake/in/a.csv?region=eu-west-1", ("s3://lake", "in/a.csv")),
        ("gs://lake/in/part-*.parquet", ("gs://lake", "in")),
        ("file:///data/a.csv", ("file", "/data/a.csv")),
    ],
)
def test_a_url_is_named_as_other_providers_name_it(write_job, location, dataset):
    assert datasets(tasks_of(write_job(records=location))["load_records"])[0] == {dataset}


def test_the_gauges_follow_the_status(write_job, variables, monkeypatch):
    sent = {}
    monkeypatch.setattr(Stats, "gauge", lambda name, value, tags: sent.update({name: value}))
    job = write_job(name="my.job", crowd={"kind": "simulated", "truth": "truth.csv", "price": 0.5})
    execute_until("ask_at_once", tasks := tasks_of(job))
    assert sent["crowder.my_job.money"] == 15
    assert "crowder.my_job.estimated_f1" not in sent
    execute_until("publish", tasks)
    figures = status(job)
    assert len(sent) == 8
    assert sent == {name: figures[name.rpartition(".")[2]] for name in sent}
