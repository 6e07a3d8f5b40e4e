"""Measure large tables: ``python -m benchmarks.scale [SECTION ...] [--records N ...] [--splink PYTHON]``."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import yaml
from distributed import get_task_stream

from airflow_crowder.parallel.dask_client import start_local
from benchmarks.common import Cost, print_table, timed
from benchmarks.scale import steps
from benchmarks.scale.memory import peak_memory

WARM_UP_RECORDS, WIDE_RECORDS, WIDE_COLUMNS, ANSWERS = 35_000, 20_000, 200, 1000
LONG_CHARACTERS, FEW_RECORDS = 2000, 1000
Rows = Iterator[list[str]]


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class Table:
    """Generated records, and a job on them."""

    def __init__(self, parent: str, shape: str, size: int) -> None:
        self.folder, self.shape, self.size = Path(parent, f"{shape}-{size}").absolute(), shape, size
        self.name = f"{size:,} {shape}"
        if not (self.folder / "more.csv").exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            apart(steps.write_table, self.folder, shape, size)

    def run(self, records: str, dask: Any = None, *, afresh: bool = True) -> Cost:
        if afresh:
            shutil.rmtree(self.folder / "work", ignore_errors=True)
        job = {
            "name": "people",
            "records": records,
            "workspace": "work",
            "budget": {"answers": 0},
        } | ({"dask": dask} if dask else {})
        (file := self.folder / "job.yaml").write_text(yaml.safe_dump(job))
        return timed(sys.executable, "-m", "airflow_crowder", "run", file)

    def f1(self, result: str = "work/people/entities.parquet") -> str:
        return f"{apart(steps.f1, self.folder, result):.3f}"


def runs(tables: list[Table], splink: str | None) -> Rows:
    yield ["Records", "Run", "Seconds", "CPU seconds", "GB", "F1"]
    for table in tables:
        size, folder = table.name, table.folder
        if splink:
            script = Path(__file__).with_name("splink_job.py")
            cost = timed(splink, script, table.shape, folder / "first.csv", folder / "s.parquet")
            yield [size, "Splink", *cost.cells(), table.f1("s.parquet")]
        yield [size, "First run", *table.run("first.csv").cells(), table.f1()]
        yield [size, "1% added", *table.run("more.csv", afresh=False).cells(), table.f1()]
        yield [size, "Nothing new", *table.run("more.csv", afresh=False).cells(), table.f1()]
    # What any run pays: starting Python, the imports and Numba.
    (few := Table(str(folder.parent), table.shape, FEW_RECORDS)).run("first.csv")
    yield [few.name, "Nothing new", *few.run("first.csv", afresh=False).cells(), few.f1()]


def shapes(tables: list[Table], _: str | None) -> Rows:
    yield ["Records", "Table", "Seconds", "CPU seconds", "GB"]
    table = tables[0]
    for title, name in (("Identical rows", "identical"), ("Half share a surname", "shared")):
        apart(steps.write_skewed, table.folder, name)
        yield [table.name, title, *table.run(f"{name}.csv").cells()]
    apart(steps.write_wide, table.folder, WIDE_RECORDS, WIDE_COLUMNS)
    yield [f"{WIDE_RECORDS:,} people", f"{WIDE_COLUMNS} columns", *table.run("wide.csv").cells()]


def workers(tables: list[Table], _: str | None) -> Rows:
    yield ["Records", "Dask", "Cores", "Seconds", "Of which on workers", "GB in all", "F1"]
    smallest, largest = tables[0], tables[-1]
    for cores in (1, 2):
        with _on_cores(cores):
            seconds = largest.run("first.csv").seconds
        yield [largest.name, "None", str(cores), f"{seconds:.1f}", "", "", largest.f1()]
    for count, cores in ((1, 1), (2, 2), (1, 2)):
        with _on_cores(cores), ExitStack() as cleanup:
            client = start_local(count, cleanup)
            address = client.cluster.scheduler_address
            smallest.run("first.csv", address)  # a standing cluster has loaded its code
            with get_task_stream(client) as stream:
                seconds = largest.run("first.csv", address).seconds
        times = f"{seconds:.1f}", f"{_busy_seconds(stream.data):.1f}"
        yield [largest.name, f"A standing cluster of {count}", str(cores), *times, "", largest.f1()]
    with peak_memory() as peaks:
        seconds = largest.run("first.csv", {"workers": 2}).seconds
    yield [
        largest.name,
        "2 local workers, with their start",
        "All",
        f"{seconds:.1f}",
        "",
        f"{peaks.together:.2f}",
        largest.f1(),
    ]


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Keep the processes that are started here to so many cores. This needs Linux."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _busy_seconds(tasks: list[dict[str, Any]]) -> float:
    """For how long any worker was at work."""
    total = end = 0.0
    for start, stop in sorted((step["start"], step["stop"]) for task in tasks for step in task["startstops"]):
        total, end = total + max(stop - max(start, end), 0), max(end, stop)
    return total


def text(tables: list[Table], _: str | None) -> Rows:
    yield ["Records", "GB of text", "Seconds", "Most GB in one process, mapped files aside", "F1"]
    table = tables[-1]
    apart(steps.write_long, table.folder, LONG_CHARACTERS)
    with peak_memory() as peaks:
        seconds = table.run("long.csv", {"workers": 2}).seconds
    size = (table.folder / "long.csv").stat().st_size / 1e9
    yield [table.name, f"{size:.2f}", f"{seconds:.1f}", f"{peaks.alone:.2f}", table.f1()]


def answers(tables: list[Table], _: str | None) -> Rows:
    yield ["Records", "Selector", "Seconds a round", "Wrong pairs before", "Removed by 1,000 answers", "F1"]
    table = tables[-1]
    table.run("first.csv")
    for selector in ("gcer", "random"):
        seconds, before, after, f1 = apart(steps.answer, table.folder, selector, ANSWERS)
        yield [
            table.name,
            selector,
            f"{seconds:.1f}",
            f"{before:,}",
            f"{before - after:,}",
            f"{f1:.3f}",
        ]


def lookup(tables: list[Table], _: str | None) -> Rows:
    yield ["Records", "Seconds (CPU) to open", "One row", "10,000 rows", "Retyped: found", "Strangers: found"]
    for table in tables:
        table.run("first.csv")
        yield [table.name, *apart(steps.look_up, table.folder, 10_000)]


SECTIONS = {section.__name__: section for section in (runs, shapes, workers, text, answers, lookup)}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--records", type=int, multiple=True, default=(100_000, 1_000_000))
@click.option("--shape", "kinds", type=click.Choice(list(steps.SHAPES)), multiple=True, default=["people"])
@click.option("--keep", metavar="FOLDER", help="Keep the generated tables there, for the next time.")
@click.option("--splink", metavar="PYTHON", help="An interpreter that has Splink 5.")
@click.option("--repeats", default=1, help="Of each section.")
def main(
    sections: tuple[str, ...],
    records: tuple[int, ...],
    kinds: tuple[str, ...],
    keep: str | None,
    splink: str | None,
    repeats: int,
) -> None:
    with TemporaryDirectory() as folder:
        list(runs([Table(keep or folder, kind, WARM_UP_RECORDS) for kind in kinds], splink))  # to compile
        tables = [Table(keep or folder, kind, size) for kind in kinds for size in sorted(records)]
        for name in sections or SECTIONS:
            for _ in range(repeats):
                rows = SECTIONS[name](tables, splink)
                print_table(name.title(), next(rows), rows)


if __name__ == "__main__":
    main()
