"""What each batch of a long generated stream costs, from its file to the published table."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_crowder import Job, evaluate
from airflow_crowder.demo.mentions import generate_mentions
from airflow_crowder.stages.resources import Resources
from airflow_crowder.stages.rounds import run_rounds


def batch_costs(batches: int, size: int) -> Iterator[dict[str, Any]]:
    """Each run starts with nothing in memory, as a scheduled one does. The last also has the accuracy."""
    with TemporaryDirectory() as folder:
        job = Job(
            name="stream",
            records=f"{folder}/batch-*.parquet",
            resolver="mcmc",
            workspace=folder,
            dask={"workers": 0},
        )
        truths = []
        for number in range(batches):
            records, truth = generate_mentions(size, number)
            pq.write_table(records, Path(folder, f"batch-{number:04}.parquet"))
            truths.append(truth)
            results: list[dict[str, Any]] = []
            wall, cpu = time.perf_counter(), time.process_time()
            with Resources(job) as resources:
                run_rounds(resources, results.append)
            found = results[-1] | {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
            found["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            if number == batches - 1:
                pq.write_table(pa.concat_tables(truths), Path(folder, "truth.parquet"))
                found |= evaluate(job, Path(folder, "truth.parquet"))
            yield found
