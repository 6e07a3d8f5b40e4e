"""Records from a query, and entities in a table."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from airflow.sdk.exceptions import AirflowFailException
from sqlalchemy import create_engine, event
from sqlalchemy.exc import IntegrityError

from airflow_crowder import CrowderError, InputError, export, run
from airflow_crowder.operators import resolve
from airflow_crowder.tables import sql
from tests.support.tasks import execute, execute_until, tasks_of


@pytest.fixture
def warehouse(postgres_url, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_WAREHOUSE", postgres_url.replace("postgresql+psycopg", "postgres"))
    monkeypatch.setattr(resolve, "enlist", lambda _: None)
    yield (engine := create_engine(postgres_url))
    engine.dispose()


def statement(engine, text):
    with engine.begin() as connection:
        result = connection.exec_driver_sql(text)
        return result.all() if result.returns_rows else None


def entities(*ids):
    return pa.table({"id": ids, "entity_id": range(len(ids))})


def test_a_query_gives_the_same_entities_as_the_file_and_they_reach_a_table(write_job, tmp_path, warehouse):
    expected = run(write_job(budget={"answers": 0}))[["id", "entity_id", "entity_size", "confidence"]]
    pd.read_csv(tmp_path / "records.csv", dtype=str).to_sql("suppliers", warehouse, index=False)
    job = write_job(budget={"answers": 0}, records="rows.parquet", workspace="other")
    table = 'Entities"; DROP TABLE suppliers; --'
    query = "SELECT * FROM suppliers WHERE id LIKE 'S%'"
    tasks = tasks_of(job, sql_conn_id="warehouse", records_sql=query, entities_table=f"public.{table}")
    for _ in range(2):
        assert execute_until("publish", tasks)["query_records"]["rows"] == len(expected)
        assert pd.read_sql_table(table, warehouse).to_dict() == expected.to_dict()


@pytest.mark.parametrize("resolver", ["constrained", "mcmc"])
def test_golden_records_reach_a_table_that_the_entities_refer_to(write_job, warehouse, resolver):
    job = write_job(budget={"answers": 0}, resolver=resolver, golden={"address": "longest"})
    tasks = tasks_of(job, sql_conn_id="warehouse", entities_table="members", golden_table="golden")
    execute_until("publish", tasks)
    statement(warehouse, "ALTER TABLE golden ADD PRIMARY KEY (entity_id)")
    statement(warehouse, "ALTER TABLE members ADD FOREIGN KEY (entity_id) REFERENCES golden")
    execute_until("publish", tasks)
    longest = export(job).groupby("entity_id").address.agg(lambda cells: cells.str.len().max())
    golden = statement(warehouse, "SELECT entity_id, coalesce(length(address), 0) FROM golden")
    assert dict(golden) == longest.to_dict()


def test_typed_values_become_text_under_a_named_source(write_job, tmp_path, warehouse):
    job = write_job(
        records=[{"name": "crm", "location": "crm.parquet"}, {"name": "erp", "location": "a.csv"}]
    )
    values = (
        "7, 60605.0::float, 1.50, DATE '2024-03-01', TIMESTAMP '2024-03-01', true, NULL, ARRAY['a'], %(name)s"
    )
    query = f"SELECT * FROM (SELECT {values}) AS t(id, a, b, c, d, e, f, g, h)"
    task = tasks_of(job, sql_conn_id="warehouse", records_sql={"crm": query})["query_crm"]
    task.parameters = {"name": "O'Neil"}
    execute(task)
    row = pq.read_table(tmp_path / "crm.parquet").to_pylist()[0]
    assert list(row.values()) == ["7", "60605", "1.50", *["2024-03-01"] * 2, "true", None, '["a"]', "O'Neil"]


@pytest.mark.parametrize(
    ("records", "query", "expected"),
    [
        ("records.csv", "SELECT 1", r"must name one \.parquet file"),
        ("mine.parquet", "SELECT 1", "would replace this file"),
        ("new.parquet", "SET work_mem = 1000", "returns no table"),
        ("new.parquet", {"crm": "SELECT 1"}, "no named sources"),
    ],
)
def test_a_query_that_has_no_place(write_job, tmp_path, warehouse, records, query, expected):
    pq.write_table(entities("a"), tmp_path / "mine.parquet")
    tasks = tasks_of(write_job(records=records), sql_conn_id="warehouse", records_sql=query)
    with pytest.raises(AirflowFailException, match=expected):
        execute(next(iter(tasks.values())))
    assert pq.read_table(tmp_path / "mine.parquet") == entities("a")


def test_a_database_that_refuses_gives_a_message_without_rows_and_can_be_retried(write_job, warehouse):
    tasks = tasks_of(write_job(budget={"answers": 0}), sql_conn_id="warehouse", entities_table="entities")
    columns = "id text, entity_id int UNIQUE, entity_size int, confidence float"
    statement(warehouse, f"CREATE TABLE entities ({columns})")
    with pytest.raises(CrowderError, match="Cannot replace the rows of entities: duplicate key") as raised:
        execute_until("publish", tasks)
    assert "S000" not in str(raised.value)
    tasks = tasks_of(write_job(records="rows.parquet"), sql_conn_id="warehouse", records_sql="TABLE missing")
    with pytest.raises(CrowderError, match=r"Cannot query the records: .*missing"):
        execute(tasks["query_records"])


def test_the_connection_must_be_given_and_be_sql(write_job, monkeypatch):
    with pytest.raises(ValueError, match="sql_conn_id"):
        tasks_of(write_job(), entities_table="entities")
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", json.dumps({"conn_type": "dask", "host": "127.0.0.1"}))
    with pytest.raises(AirflowFailException, match="not to an SQL database"):
        execute(tasks_of(write_job(), sql_conn_id="other", records_sql="SELECT 1")["query_records"])


def test_readers_see_the_old_rows_until_all_new_ones_are_in(warehouse, monkeypatch):
    monkeypatch.setattr(sql, "_ROWS_AT_A_TIME", 1)
    statement(warehouse, "CREATE TABLE entities (entity_id int, id int PRIMARY KEY)")
    statement(warehouse, "CREATE VIEW ids AS SELECT id FROM entities ORDER BY id")
    sql.replace_rows(warehouse, {"entities": entities("1")})
    with pytest.raises(IntegrityError):
        sql.replace_rows(warehouse, {"entities": entities("2", "3", "3")})
    seen = []

    @event.listens_for(warehouse, "after_cursor_execute")
    def look(connection, cursor, text, *_):
        if text.startswith(("DELETE", "INSERT")):
            seen.append(statement(warehouse, "SELECT * FROM ids"))

    sql.replace_rows(warehouse, {"entities": entities("2", "3")})
    assert seen == [[(1,)]] * 3
    assert statement(warehouse, "SELECT * FROM ids") == [(2,), (3,)]


def test_a_table_that_holds_something_else_is_left_alone(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/db")
    statement(engine, "CREATE TABLE suppliers AS SELECT 1 AS id, 2 AS entity_id, 'Acme' AS name")
    with pytest.raises(InputError, match="has the columns id, entity_id, name, so it was left alone"):
        sql.replace_rows(engine, {"suppliers": entities("a")})
    assert statement(engine, "SELECT * FROM suppliers") == [(1, 2, "Acme")]
