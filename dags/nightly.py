"""A table that is loaded afresh each night, a team that gives 50 answers a day, and a DAG that uses the result."""

from pathlib import Path

from airflow.sdk import DAG, Param, Variable, task

from airflow_crowder import CrowdResolution, Job, published_asset
from airflow_crowder.operators.forget import ForgetOperator

HERE = Path(__file__).parent
APPLIED = "suppliers_applied_version"

job = Job(
    name="suppliers_nightly",
    records=HERE / "data/suppliers.csv",
    crowd="review",
    budget={"answers_per_day": 50},
    workspace=HERE / "work",
)

with DAG(job.name, schedule="0 2 * * *", max_active_runs=1):
    CrowdResolution(job=job)

with DAG("suppliers_changes", schedule=published_asset(job.name), max_active_runs=1):

    @task
    def count_changes(triggering_asset_events=None) -> dict[str, int]:
        """Stands for a task that updates a warehouse. It reads each version of the log that it has not seen."""
        import pandas as pd

        events = (event.extra for some in triggering_asset_events.values() for event in some)
        latest, applied = max(events, key=lambda extra: extra["version"]), int(Variable.get(APPLIED, 0))
        log = pd.read_parquet(latest["changes"].rpartition("/")[0], filters=[("version", ">", applied)])
        counts = log["change"].value_counts().to_dict()
        Variable.set(APPLIED, str(max([applied, *log["version"]])))
        return counts

    count_changes()

with DAG("suppliers_forget", schedule=None, params={"id": Param(type="string")}):
    ForgetOperator(task_id="forget", job=job, records="{{ params.id }}")
