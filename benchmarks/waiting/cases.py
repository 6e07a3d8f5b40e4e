"""Generated inputs, each with a folder for its jobs."""

import sys
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd
import yaml

from benchmarks.common import timed
from benchmarks.scale.people import people
from benchmarks.tables import generate


def command(*arguments: Any) -> float:
    """The seconds that a command of ``crowder`` takes."""
    return timed(sys.executable, "-m", "airflow_crowder", *map(str, arguments)).seconds


class Case:
    """A table of people, products or publications, with its truth and a hundred rows to look up."""

    def __init__(self, parent: str, shape: str, size: int) -> None:
        self.folder, table = Path(mkdtemp(dir=parent)), _table(shape, size)
        self.name, self.records = f"{len(table):,} {shape}", table.drop(columns="entity")
        table[["id", "entity"]].to_csv(self.folder / "truth.csv", index=False)
        self.records.to_csv(self.folder / "records.csv", index=False)
        self.records[:100].drop(columns="id").to_csv(self.folder / "rows.csv", index=False)

    def job(self, name: str, answers: int = 0, **settings: Any) -> Path:
        """Write a job, by default with a simulated crowd."""
        job = {"name": name, "records": "records.csv", "crowd": {"kind": "simulated", "truth": "truth.csv"}}
        (file := self.folder / f"{name}.yaml").write_text(
            yaml.safe_dump(job | {"budget": {"answers": answers}} | settings)
        )
        return file

    def in_two_sources(self) -> Path:
        """Write a job whose sources, ``ours`` and ``reference``, each have half of the records."""
        for start, name in enumerate(names := ("ours", "reference")):
            self.records[start::2].to_csv(self.folder / f"{name}.csv", index=False)
        return self.job("two", crowd="review", records=[{"name": n, "location": f"{n}.csv"} for n in names])


def _table(shape: str, size: int) -> pd.DataFrame:
    if shape == "people":
        return people(size).to_pandas()

    def suits(seed: int) -> bool:
        few = generate(seed, 200)
        return few.name == shape and len(np.unique(few.entity)) < 160 and few.text.num_columns > 3

    table = generate(next(filter(suits, count())), size)
    frame = table.text.to_pandas().drop(columns=["id", "entity"], errors="ignore")
    return frame.assign(id=frame.index.astype(str), entity=table.entity)
