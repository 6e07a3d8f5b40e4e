"""Each feature, timed through the command line, Python and the review page."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import pyarrow.parquet as pq

import airflow_crowder as crowder
from airflow_crowder.demo.mentions import generate_mentions
from benchmarks.waiting.cases import Case, command
from tests.support.processes import wait_for
from tests.support.review_page import reviewing

Timings = Iterator[tuple[str, float]]


def seconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def command_line(case: Case) -> Timings:
    folder, job = case.folder, case.job("job")
    out = "--to", folder / "out.csv"
    yield "--help", command("--help")
    yield "init", command("init", folder / "records.csv", "--to", folder / "starter.yaml")
    yield "run", command("run", job)
    yield "run, with nothing new", command("run", job)
    yield "run, three rounds of answers", command("run", case.job("job", 60))
    yield "status", command("status", job)
    yield "export", command("export", job, *out)
    yield "export --golden", command("export", job, "--golden", *out)
    yield "match, 100 rows", command("match", job, folder / "rows.csv", *out)
    yield "explain", command("explain", job, 1, 2)
    yield "merge --dry-run", command("merge", job, 1, 2, "--dry-run")
    yield "merge", command("merge", job, 1, 2)
    yield "decisions", command("decisions", job)
    yield "report", command("report", job, "--to", folder / "report.html")
    yield "forget", command("forget", job, 3)
    command("run", two := case.in_two_sources())
    yield "link", command("link", two, "reference", *out)


def python(case: Case) -> Timings:
    """On the jobs that ``command_line`` has left."""
    job = case.folder / "job.yaml"
    yield "run, one round of answers", seconds(crowder.run, case.job("job", 80))
    yield "status", seconds(crowder.status, job)
    yield "export", seconds(crowder.export, job)
    yield "export, golden", seconds(crowder.export, job, golden=True)
    yield "match, 100 rows", seconds(crowder.match, job, case.folder / "rows.csv")
    yield "link", seconds(crowder.link, case.folder / "two.yaml", "reference")


@contextmanager
def page_of(job: Path) -> Iterator[httpx.Client]:
    with (
        reviewing(job) as (address, _),
        httpx.Client(base_url=f"{address}jobs/{job.stem}", headers={"X-Crowder": "1"}, timeout=120) as client,
    ):
        yield client


def answer(client: httpx.Client, questions: int, path: str = "") -> None:
    """Answer yes and no in turn, as fast as the page takes it."""
    for number in range(questions):
        key = client.post(f"{path}/queue").raise_for_status().json()["questions"][0]["key"]
        client.post(
            f"{path}/votes", json={"key": key, "answer": ("yes", "no")[number % 2]}
        ).raise_for_status()


def until_published(job: Path) -> None:
    wait_for(lambda: not crowder.status(job)["answers_not_applied"], 120, "the table")


def page(case: Case) -> Timings:
    """On the job that ``command_line`` has left."""
    job, start = case.job("job", 200, crowd="review"), time.perf_counter()
    with page_of(job) as client:

        def request(path: str, **body: Any) -> float:
            method = "POST" if body else "GET"
            return seconds(lambda: client.request(method, path, json=body or None).raise_for_status())

        client.post("/queue").raise_for_status()
        yield "start, to the first question", time.perf_counter() - start
        yield "list of entities", request("/entities", order="doubtful")
        yield "search", request("/entities", text=max(case.records.iloc[9], key=len)[:30])
        yield "an entity", request("/entity?record=5")
        yield "explanation", request("/explanation?left=5&right=6")
        yield "weights of the fields", request("/weights?left=5&right=6")
        yield "preview of a merge", request("/preview", action="merge", left="5", right="6")
        yield "report", request("/report")
        yield "an answer, and the next question", seconds(answer, client, 1)
        yield "from a pause in the answers to the table", seconds(until_published, job)


def stream(folder: Path, mentions: int) -> Timings:
    (job := folder / "stream.yaml").write_text("{name: stream, records: batch-*.parquet, resolver: mcmc}")
    for number, name in enumerate(("first", "second"), 1):
        pq.write_table(generate_mentions(mentions, number)[0], folder / f"batch-{number}.parquet")
        yield f"run, a stream's {name} batch", command("run", job)
