"""Measure large tables on one core: ``python -m benchmarks.scale [RECORDS ...] [--splink PYTHON]``."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml

from benchmarks.common import Cost, print_table, timed
from benchmarks.scale import steps

SKEWED_RECORDS, WARM_UP_RECORDS, ANSWERS = 100_000, 35_000, 100


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def crowder(folder: Path, name: str, records: str) -> Cost:
    job = {
        "name": name,
        "records": records,
        "workspace": ".",
        "budget": {"answers": 0},
        "dask": {"workers": 0},
    }
    (file := folder / f"{name}.yaml").write_text(yaml.safe_dump(job))
    return timed(sys.executable, "-m", "airflow_crowder", "run", file)


def runs(size: int, splink: str | None) -> Iterator[list[str]]:
    with TemporaryDirectory() as name:
        folder = Path(name)

        def row(title: str, cost: Cost, result: str) -> list[str]:
            return [f"{size:,}", title, *cost.cells(), f"{apart(steps.f1, folder, result):.3f}"]

        apart(steps.write_people, folder, size)
        if splink:
            script = Path(__file__).with_name("splink_job.py")
            yield row(
                "Splink",
                timed(splink, script, folder / "first.csv", folder / "splink.parquet"),
                "splink.parquet",
            )
        yield row("First run", crowder(folder, "people", "first.csv"), "people/entities.parquet")
        yield row("1% added", crowder(folder, "people", "more.csv"), "people/entities.parquet")
        seconds, cpu_seconds = apart(steps.later_round, folder, ANSWERS)
        f1 = apart(steps.f1, folder, "people/entities.parquet")
        yield [
            f"{size:,}",
            f"A later round; F1 at {ANSWERS} answers",
            f"{seconds:.1f}",
            f"{cpu_seconds:.1f}",
            "",
            f"{f1:.3f}",
        ]
        if size == SKEWED_RECORDS:
            for title, table in (("Identical rows", "identical"), ("Half share a surname", "shared")):
                apart(steps.write_skewed, folder, table)
                yield [f"{size:,}", title, *crowder(folder, table, f"{table}.csv").cells(), ""]


@click.command()
@click.argument("sizes", nargs=-1, type=int)
@click.option("--splink", metavar="PYTHON", help="An interpreter that has Splink 5.")
def main(sizes: tuple[int, ...], splink: str | None) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    list(runs(WARM_UP_RECORDS, None))  # compiles the kernels
    rows = (row for size in sizes or (100_000, 1_000_000) for row in runs(size, splink))
    print_table("Scale", ["Records", "Run", "Seconds", "CPU seconds", "GB", "F1"], rows)


if __name__ == "__main__":
    main()
