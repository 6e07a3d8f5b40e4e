"""What an early and the last batch of a long generated stream cost, from the file to the published table."""

import resource
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_crowder import Job, evaluate
from airflow_crowder.demo.mentions import generate_mentions
from airflow_crowder.stages.resources import Resources
from airflow_crowder.stages.rounds import run_rounds

_REPEATS = 3


def batch_costs(batches: int, size: int, early: int) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The best of a few runs of batch ``early`` and of the last, in turns; and the whole stream's figures."""
    with TemporaryDirectory() as name:
        folder, truths, seconds = Path(name, "stream"), [], 0.0
        folder.mkdir()
        for number in range(1, batches + 1):
            records, truth = generate_mentions(size, number)
            pq.write_table(records, folder / f"batch-{number:04}.parquet")
            truths.append(truth)
            if number in (early, batches):
                shutil.copytree(folder, Path(name, str(number)))
            seconds += _run(folder)["seconds"]
        whole = {"seconds": seconds, "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}
        pq.write_table(pa.concat_tables(truths), folder / "truth.parquet")
        whole |= evaluate(_job(folder), folder / "truth.parquet")

        runs: dict[int, list[dict[str, Any]]] = {early: [], batches: []}
        for _ in range(_REPEATS):
            for number, found in runs.items():
                shutil.rmtree(folder)
                found.append(_run(shutil.copytree(Path(name, str(number)), folder)) | {"batch": number})
        return [min(found, key=lambda run: run["cpu"]) for found in runs.values()], whole


def _job(folder: Path) -> Job:
    return Job(
        name="stream",
        records=folder / "batch-*.parquet",
        resolver="mcmc",
        workspace=folder,
        dask={"workers": 0},
    )


def _run(folder: Path) -> dict[str, Any]:
    """It starts with nothing of the stream in memory, as a scheduled run does."""
    results: list[dict[str, Any]] = []
    wall, cpu = time.perf_counter(), time.process_time()
    with Resources(_job(folder)) as resources:
        run_rounds(resources, results.append)
    return results[-1] | {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
