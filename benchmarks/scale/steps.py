"""What the scale benchmark does around the runs that it times. ``folder`` holds all its files."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from airflow_crowder import Job
from airflow_crowder.metrics import pairwise
from airflow_crowder.stages.resources import Resources
from airflow_crowder.stages.rounds import run_rounds
from benchmarks.scale.people import people


def write_people(folder: Path, size: int) -> None:
    table = people(size + size // 100).to_pandas()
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


def later_round(folder: Path, answers: int) -> list[float]:
    """The median wall and CPU seconds from one published table to the next."""
    job = Job(
        name="people",
        records=folder / "more.csv",
        workspace=folder,
        crowd={"kind": "simulated", "truth": folder / "truth.csv"},
        budget={"answers": answers},
        dask={"workers": 0},
    )
    clocks = []
    with Resources(job) as resources:
        run_rounds(resources, lambda _: clocks.append((time.perf_counter(), time.process_time())))
    return np.median(np.diff(clocks, axis=0), axis=0).tolist()


def f1(folder: Path, result: str) -> float:
    found = pd.read_parquet(folder / result).merge(pd.read_csv(folder / "truth.csv", dtype=str), on="id")
    return pairwise(pd.factorize(found.entity_id)[0], pd.factorize(found.entity)[0]).f1
