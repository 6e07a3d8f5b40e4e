"""Resolve a supplier table every day, in as many rounds as the budget and the answers allow.

`make demo` runs this file. `crowder demo FOLDER` writes records that suit the job beside it.
"""

from airflow.sdk import DAG

from airflow_crowder import CrowdResolution

with DAG("suppliers", schedule="@daily", max_active_runs=1):
    CrowdResolution(job="suppliers.yaml")
