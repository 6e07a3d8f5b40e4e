"""Fill Numba's cache, by running jobs of every kind. The image does so when it is built."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from airflow_crowder import Job, export, link, match, run
from airflow_crowder.api import open_job
from airflow_crowder.demo.mentions import generate_mentions
from airflow_crowder.demo.suppliers import generate_suppliers
from airflow_crowder.ledger.decisions import Action
from airflow_crowder.scoring.scorer import LARGE_TABLE
from airflow_crowder.stewardship.field_weights import field_weights
from airflow_crowder.stewardship.preview import preview
from airflow_crowder.streaming.parts import ITEMS_PER_PART

Tables = tuple[pa.Table, pa.Table]  # records and their truth


def resolved(folder: Path, name: str, tables: Tables, trusted: bool = False, **settings: Any) -> Job:
    """Resolve most records and ask about them, and then do the same with the rest."""
    records, truth = (table.to_pandas() for table in tables)
    truth.to_csv(truth_file := folder / f"{name}-truth.csv", index=False)
    crowd = {"kind": "simulated", "truth": truth_file, "error_rate": 0.1, "trusted": trusted}
    settings |= {"name": name, "records": folder / f"{name}-batch-*.csv", "workspace": folder}
    for number, batch in enumerate((records[:-20], records[-20:]), 1):
        batch.to_csv(folder / f"{name}-batch-{number}.csv", index=False)
        run(job := Job(crowd=crowd, budget={"answers": 40 * number}, **settings))
    return job


def steward(job: Job) -> None:
    left, right = export(job).id[:2]
    export(job, golden=True)
    with open_job(job) as resources:
        field_weights(resources, left, right)
        preview(resources, Action.MERGE, left, right)


def main(folder: Path) -> None:
    for entities in (LARGE_TABLE // 2, 400):  # each has about three records
        table, truth = generate_suppliers(entities)
        table = table.append_column(
            "postcode", [[str(10_000 + n % 300) for n in truth["entity"].to_pylist()]]
        )
        records = table.to_pandas()
        steward(job := resolved(folder, f"table{entities}", (table, truth)))
        match(job, records[:20].drop(columns="id"))
    steward(resolved(folder, "stream", generate_mentions(10 * ITEMS_PER_PART), resolver="mcmc"))
    resolved(folder, "paper", generate_suppliers(60), trusted=True, preset="paper")

    sources = [{"name": name, "location": folder / f"{name}.csv"} for name in ("ours", "reference")]
    for start, source in enumerate(sources):
        records[start::2].to_csv(source["location"], index=False)
    run(job := Job(name="sources", records=sources, workspace=folder))
    link(job, "reference")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
