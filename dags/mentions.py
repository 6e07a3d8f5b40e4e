"""Resolve a stream of mentions as each batch arrives, publish, and ask the team about what is still in doubt."""

from pathlib import Path

from airflow.sdk import DAG, Asset, task

from airflow_crowder import CrowdResolution, Job

HERE = Path(__file__).parent
BATCHES = Asset("mention_batches")

job = Job(
    name="mentions",
    records=HERE / "data/mentions/*.parquet",
    resolver="mcmc",
    crowd="review",
    budget={"answers_per_day": 100},
    workspace=HERE / "work",
)

with DAG(job.name, schedule=BATCHES, max_active_runs=1):
    CrowdResolution(job=job)

with DAG("extract_mentions", schedule="@hourly", max_active_runs=1):

    @task(outlets=[BATCHES])
    def write_batch() -> None:
        """Stands for the task that finds mentions in new documents."""
        import pyarrow.parquet as pq

        from airflow_crowder.demo.mentions import generate_mentions

        folder = HERE / "data/mentions"
        folder.mkdir(parents=True, exist_ok=True)
        number = len(list(folder.glob("*.parquet")))
        # Under a hidden name until it is whole, since a batch is taken once.
        pq.write_table(generate_mentions(2000, batch=number)[0], draft := folder / ".draft")
        draft.rename(folder / f"{number:06}.parquet")

    write_batch()
