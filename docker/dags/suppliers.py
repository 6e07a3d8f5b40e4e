"""The demo's suppliers on the Compose stack, with questions on the review page."""

from datetime import timedelta

from airflow.sdk import DAG

from airflow_crowder import CrowdResolution

with DAG("suppliers", schedule="@daily", max_active_runs=1):
    CrowdResolution(
        job="suppliers.yaml", ledger_conn_id="ledger", dask_conn_id="dask", poll_interval=timedelta(seconds=5)
    )
