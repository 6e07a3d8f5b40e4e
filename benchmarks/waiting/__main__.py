"""Measure how long users wait: ``python -m benchmarks.waiting [SECTION ...]``. It uses the tests' servers."""

import os
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click

from benchmarks.common import data_folder, print_table
from benchmarks.waiting import features as each
from benchmarks.waiting.cases import Case, command
from benchmarks.waiting.scheduler import under_a_scheduler

Rows = Iterator[list[str]]


def first_run(folder: str, **_: object) -> Rows:
    yield ["cora", "Empty cache", "Warm", "Ratio"]
    data, job = data_folder() / "cora", Path(folder, "cora.yaml")
    crowd = f"{{kind: simulated, truth: {data}/truth.csv}}"
    for answers in (0, 100):
        records, times = f"{data}/records.csv", []
        job.write_text(f"{{name: cora, records: {records}, crowd: {crowd}, budget: {{answers: {answers}}}}}")
        with patch.dict(os.environ, NUMBA_CACHE_DIR=f"{folder}/kernels{answers}"):
            for _run in range(4):
                times.append(command("run", job))
                shutil.rmtree(Path(folder, "crowder-work"))
        cold, warm = times[0], median(times[1:])
        yield [f"Seconds, with {answers} answers", f"{cold:.1f}", f"{warm:.1f}", f"{cold / warm:.1f}"]


def review(folder: str, **_: object) -> Rows:
    yield ["5,000 people", "Median seconds", "Most"]
    case, times = Case(folder, "people", 5000), []
    for batch in range(3):
        job = case.job(f"batch{batch}", 20, crowd="review", seed=batch)
        with each.page_of(job) as client:
            each.answer(client, 20)
            times.append(each.seconds(each.until_published, job))
    yield ["From the last answer to the table", f"{median(times):.1f}", f"{max(times):.1f}"]


def scheduler(folder: str, against: Path | None, **_: object) -> Rows:
    yield ["5,000 people", "Seconds", *["The other checkout"] * bool(against)]
    found = [under_a_scheduler(Case(folder, "people", 5000))]
    if against:
        with patch.dict(os.environ, PYTHONPATH=str(against.absolute())), chdir(folder):
            found.append(under_a_scheduler(Case(folder, "people", 5000)))
    for name in found[0]:
        yield [name, *(f"{some[name]:.1f}" if name in some else "" for some in found)]


def later_answers(folder: str, **_: object) -> Rows:
    case = Case(folder, "products", 25_000)
    yield [case.name, "The first 300", "700 to 1,000", "Ratio", "Answers in all"]
    title = [case.records.columns[0]]  # with the other columns, a hundred answers leave nothing to ask
    jobs = (case.job("job", answers, fields=title) for answers in (0, 300, 700, 1000))
    _loading, first, _between, last = (command("run", job) for job in jobs)
    answers = each.crowder.status(case.folder / "job.yaml")["answers"]
    yield ["Seconds", f"{first:.1f}", f"{last:.1f}", f"{last / first:.2f}", f"{answers:,}"]


def features(folder: str, tables: tuple[tuple[str, int], ...], **_: object) -> Rows:
    """Every feature, with the longest wait first."""
    cases, found = [Case(folder, *table) for table in tables], dict[tuple[str, str], list[float]]()
    yield ["Interface", "Feature", *(case.name for case in cases)]
    for case in cases:
        for interface, timings in (
            ("Command line", each.command_line(case)),
            ("Python", each.python(case)),
            ("Page", each.page(case)),
            ("Command line", each.stream(case.folder, len(case.records))),
        ):
            for feature, seconds in timings:
                found.setdefault((interface, feature), []).append(seconds)
    for key in sorted(found, key=lambda key: -max(found[key])):
        yield [*key, *(f"{seconds:.2f}" for seconds in found[key])]


SECTIONS = {section.__name__: section for section in (first_run, review, scheduler, later_answers, features)}
_TABLES = ("publications", 2000), ("people", 100_000)


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option(
    "--table", "tables", type=(str, int), multiple=True, default=_TABLES, help="A shape and its rows."
)
@click.option("--against", type=click.Path(exists=True, path_type=Path), help="A checkout, for `scheduler`.")
def main(sections: tuple[str, ...], **options: object) -> None:
    for name in sections or SECTIONS:
        with TemporaryDirectory() as folder:
            rows = SECTIONS[name](folder, **options)
            print_table(name.replace("_", " ").capitalize(), next(rows), rows)


if __name__ == "__main__":
    main()
