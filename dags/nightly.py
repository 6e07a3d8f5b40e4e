"""A table that is loaded afresh each night, a team that gives 50 answers a day, and a DAG that uses the result."""

from pathlib import Path

from airflow.sdk import DAG, Param, task

from airflow_crowder import CrowdResolution, Job, published_asset
from airflow_crowder.operators.forget import ForgetOperator

HERE = Path(__file__).parent

job = Job(
    name="suppliers_nightly",
    records=HERE / "data/suppliers.csv",
    crowd="review",
    budget={"answers_per_day": 50},
    workspace=HERE / "work",
)

with DAG(job.name, schedule="0 2 * * *", max_active_runs=1):
    CrowdResolution(job=job)

with DAG("suppliers_changes", schedule=published_asset(job.name)):

    @task
    def count_changes(triggering_asset_events=None) -> dict[str, int]:
        """Stands for a task that updates a warehouse. The log has a file for each version of the table."""
        import pandas as pd

        logs = {event.extra["changes"] for events in triggering_asset_events.values() for event in events}
        return pd.concat(map(pd.read_parquet, logs))["change"].value_counts().to_dict()

    count_changes()

with DAG("suppliers_forget", schedule=None, params={"id": Param(type="string")}):
    ForgetOperator(task_id="forget", job=job, records="{{ params.id }}")
