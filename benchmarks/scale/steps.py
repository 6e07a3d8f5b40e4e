"""What the scale benchmark does around the runs that it times. ``folder`` holds all its files."""

import shutil
import time
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from airflow_crowder import Job, export, match
from airflow_crowder.core.executor import spans
from airflow_crowder.core.metrics import overlaps, pairwise
from airflow_crowder.pipeline.rounds import run_rounds
from airflow_crowder.runtime.resources import Resources
from benchmarks.accuracy.master_data import retyped
from benchmarks.scale.companies import company_entries
from benchmarks.scale.people import people, person_entries, table_of

SHAPES = {
    "people": person_entries,
    "companies": company_entries,
    "mistyped": partial(person_entries, typos=0.25),
}


def write_table(folder: Path, shape: str, size: int) -> None:
    table = table_of(SHAPES[shape], size + size // 100).to_pandas()
    table[["id", "entity"]].to_csv(folder / "truth.csv", index=False)
    table = table.drop(columns="entity")
    table[:size].to_csv(folder / "first.csv", index=False)
    table.to_csv(folder / "more.csv", index=False)


def write_skewed(folder: Path, name: str) -> None:
    table = pd.read_csv(folder / "first.csv", dtype=str)
    if name == "identical":
        # A few other rows keep the columns from being ignored as constant.
        table.iloc[100:, 1:] = table.dropna().iloc[0, 1:]
    else:
        table.loc[::2, "surname"] = "Smith"
    table.to_csv(folder / f"{name}.csv", index=False)


def write_wide(folder: Path, size: int, columns: int) -> None:
    """People with further columns of codes, amounts, dates and words. A person's entries share most of them."""
    table, rng = people(size).to_pandas(), np.random.default_rng(0)
    entity, names = pd.factorize(table.pop("entity"))[0], table.surname.unique()
    draws = [
        lambda: np.char.add("C", rng.integers(30, size=size).astype(str)),
        lambda: rng.lognormal(5, 1, size).round(2).astype(str),
        lambda: (np.datetime64("2000-01-01") + rng.integers(9000, size=size)).astype(str),
        lambda: rng.choice(names, size),
    ]
    more = {
        f"c{number}": np.where(rng.random(size) < 0.8, draw()[entity], draw())
        for number, draw in zip(range(columns - table.shape[1]), cycle(draws))
    }
    table.join(pd.DataFrame(more)).to_csv(folder / "wide.csv", index=False)


def write_long(folder: Path, characters: int) -> None:
    """The records with a description of about that length. An entity's records share most of its phrases."""
    table, rng = pd.read_csv(folder / "first.csv", dtype=str), np.random.default_rng(0)
    entity = pd.factorize(pd.read_csv(folder / "truth.csv").entity)[0][: len(table)]
    words = table.city.dropna().unique()
    phrases = np.array([" ".join(rng.choice(words, 10)) + "." for _ in range(50_000)], object)
    shape = len(table), characters // len(phrases[0])
    own, other = rng.integers(len(phrases), size=(2, *shape))
    chosen = np.where(rng.random(shape) < 0.8, own[entity], other)
    with (folder / "long.csv").open("w") as file:
        for rows in spans(len(table), 50_000):
            some = table[rows].assign(description=list(map(" ".join, phrases[chosen[rows]])))
            some.to_csv(file, index=False, header=not rows.start)


def answer(folder: Path, selector: str, answers: int) -> tuple[float, int, int, float]:
    """In a copy of the job: a round's median seconds, the wrong pairs before and after, and F1."""
    shutil.rmtree(copy := folder / selector, ignore_errors=True)
    shutil.copytree(folder / "work", copy)
    job = Job(
        name="people",
        records=folder / "first.csv",
        workspace=copy,
        crowd={"kind": "simulated", "truth": folder / "truth.csv"},
        budget={"answers": answers},
        selector=selector,
    )
    clocks = []
    with Resources(job) as resources:
        run_rounds(resources, lambda _: clocks.append(time.perf_counter()))
    before, after = "work/people/entities.parquet", f"{selector}/people/entities.parquet"
    seconds = float(np.median(np.diff(clocks)))
    return seconds, _wrong_pairs(folder, before), _wrong_pairs(folder, after), f1(folder, after)


def look_up(folder: Path, rows: int) -> list[str]:
    """The times to open the job, for one row and for ``rows``, and the shares of old and new people found."""
    known = export(job := folder / "job.yaml").sample(rows, random_state=0)
    asked = retyped(known.drop(columns=["id", "entity_id", "entity_size", "confidence"]))

    def seconds(some: pd.DataFrame) -> np.ndarray:
        start = time.perf_counter(), time.process_time()
        match(job, some)
        return np.subtract((time.perf_counter(), time.process_time()), start)

    opening, one = seconds(asked[:1]), np.median([seconds(asked[at : at + 1]) for at in range(50)], axis=0)
    times = [f"{clock:.3f} ({cpu:.3f})" for clock, cpu in (opening, one, seconds(asked))]
    found, strangers = match(job, asked).entity_id, match(job, people(rows, seed=1).to_pandas()).entity_id
    return [*times, f"{(found == known.entity_id).sum() / rows:.2%}", f"{strangers.notna().mean():.2%}"]


def f1(folder: Path, result: str) -> float:
    return pairwise(*_labels(folder, result)).f1


def _wrong_pairs(folder: Path, result: str) -> int:
    shared, claimed, true = overlaps(*_labels(folder, result))
    return int((claimed + true - 2 * shared).sum()) // 2


def _labels(folder: Path, result: str) -> tuple[np.ndarray, np.ndarray]:
    found = pd.read_parquet(folder / result).merge(pd.read_csv(folder / "truth.csv", dtype=str), on="id")
    return pd.factorize(found.entity_id)[0], pd.factorize(found.entity)[0]
