"""The example DAG that goes from three tables to a golden table, with SQLite as its warehouse."""

import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from sqlalchemy import create_engine

from airflow_crowder.api import open_job
from airflow_crowder.hooks import warehouses
from airflow_crowder.pipeline.forget import forget
from tests.support.examples import DAGS
from tests.support.tables import read
from tests.support.tasks import context_of, execute, execute_until, tasks_of


@pytest.fixture
def warehouse(tmp_path, monkeypatch):
    engine = create_engine(f"sqlite:///{tmp_path}/warehouse.db")
    hook = SimpleNamespace(conn_type="sqlite", get_sqlalchemy_engine=lambda: engine)
    monkeypatch.setattr(warehouses, "sql_hook", {"warehouse": hook}.get)
    yield engine
    engine.dispose()


@pytest.fixture
def tasks(tmp_path, variables, warehouse):
    """The tasks of both of the example's DAGs, after a first round."""
    shutil.copytree(DAGS / "customers", tmp_path / "customers")
    shutil.copy(DAGS / "customers.yaml", tmp_path)
    dags = DagBag(shutil.copy(DAGS / "customers.py", tmp_path)).dags
    tasks = {
        task.task_id.removeprefix("crowder."): task
        for name in ("customers", "customers_forget")
        for task in dags[name].topological_sort()
    }
    execute_until("wait_for_answers", tasks)
    execute(tasks["next_round"])
    return tasks


def test_three_tables_become_one_golden_table(tasks, warehouse, tmp_path):
    golden, records = (pd.read_sql_table(name, warehouse) for name in ("customers", "customer_records"))
    assert golden.entity_id.tolist() == sorted(set(records.entity_id))
    assert (
        golden.fillna("").astype(str).values.tolist() == read(tmp_path / "work/customers.csv").values.tolist()
    )
    assert (len(records), len(golden)) == (24, 13)
    assert golden.set_index("name").loc["Margaret Okafor"].to_dict() == {
        "entity_id": records.set_index("id").entity_id["B101"],
        "email": "m.okafor@mail.example; margaret@okafor.example",
        "phone": "312.555.0141",
        "address": "418 Alder Street Chicago 60605",
        "updated_at": "2025-10-06T18:20:00",
    }
    assert golden.query("address.isna()").name.tolist() == ["Oliver Quinn"]


def test_the_asset_fires_for_a_new_value_and_is_silent_otherwise(tasks, warehouse, tmp_path):
    publish, first = tasks["publish"], tasks["publish"].returned
    context = context_of(publish)
    context["inlet_events"][publish.asset].ascending().limit.return_value = [SimpleNamespace(extra=first)]
    with pytest.raises(AirflowSkipException):
        publish.execute(context)
    support = tmp_path / "customers/support.csv"
    support.write_text(support.read_text().replace("541.555.0168", "541.555.0169"))
    execute_until("resolve", tasks)
    assert publish.execute(context)["assignment"] == first["assignment"]
    assert "541.555.0169" in set(pd.read_sql_table("customers", warehouse).phone)


def test_forgetting_reaches_the_tables_or_names_them(tasks, warehouse, tmp_path):
    tasks["forget"].records = "support:S7001"
    assert "table customers" not in str(execute(tasks["forget"])["out_of_reach"])
    golden = pd.read_sql_table("customers", warehouse).set_index("name")
    assert golden.loc["Margaret Okafor", ["email", "phone"]].tolist() == [
        "m.okafor@mail.example",
        "+13125550141",
    ]
    assert "S7001" not in set(pd.read_sql_table("customer_records", warehouse).id)
    with open_job(tmp_path / "customers.yaml") as resources:
        assert "table customers" in str(forget(resources, ["support:S7002"])["out_of_reach"])


def test_neither_table_changes_unless_both_can(tasks, warehouse):
    with warehouse.begin() as connection:
        connection.exec_driver_sql("DELETE FROM customers")
        connection.exec_driver_sql("ALTER TABLE customer_records ADD note TEXT")
    with pytest.raises(AirflowFailException, match="left alone"):
        execute(tasks["publish"])
    assert pd.read_sql_table("customers", warehouse).empty
    with pytest.raises(ValueError, match="a table of their own"):
        tasks_of(DAGS / "customers.yaml", sql_conn_id="warehouse", entities_table="a", golden_table="A")
