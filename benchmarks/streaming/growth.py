"""What an early and the last batch of a long generated stream cost, from the file to the published table."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_crowder import evaluate
from airflow_crowder.demo.mentions import generate_mentions
from benchmarks.common import Cost, timed

_JOB = "{name: stream, records: batch-*.parquet, resolver: mcmc, workspace: ., dask: {workers: 0}}"
_REPEATS = 3


def batch_costs(batches: int, size: int, early: int) -> tuple[dict[int, Cost], dict[str, Any]]:
    """The best of a few runs of batch ``early`` and of the last, in turns; and the whole stream's accuracy."""
    with TemporaryDirectory() as name:
        folder, truths = Path(name, "stream"), []
        runs: dict[int, list[Cost]] = {early: [], batches: []}
        folder.mkdir()
        for number in range(1, batches + 1):
            records, truth = generate_mentions(size, number)
            pq.write_table(records, folder / f"batch-{number:04}.parquet")
            truths.append(truth)
            if number in runs:
                shutil.copytree(folder, Path(name, str(number)))
            if number + 1 in runs:  # the result is the same as with a run for each batch
                _run(folder)
        for _ in range(_REPEATS):
            for number, found in runs.items():
                shutil.rmtree(folder)
                found.append(_run(shutil.copytree(Path(name, str(number)), folder)))
        pq.write_table(pa.concat_tables(truths), folder / "truth.parquet")
        best = {number: min(found, key=lambda cost: cost.cpu_seconds) for number, found in runs.items()}
        return best, evaluate(folder / "job.yaml", folder / "truth.parquet")


def _run(folder: Path) -> Cost:
    (folder / "job.yaml").write_text(_JOB)
    return timed(sys.executable, "-m", "airflow_crowder", "run", folder / "job.yaml")
