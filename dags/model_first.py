"""A language model answers first, and people get what it cannot settle, on the review page.

It needs the `llm` extra, and a Pydantic AI connection called `pydanticai_default` with the model's key as its
password. `crowder demo FOLDER` writes records that suit the job beside it.
"""

from airflow.sdk import DAG

from airflow_crowder import CrowdResolution

with DAG("model_first", schedule=None, max_active_runs=1):
    CrowdResolution(job="model_first.yaml", crowd_conn_id="pydanticai_default")
