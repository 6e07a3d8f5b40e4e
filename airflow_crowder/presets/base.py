"""What the stages need from a preset."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from airflow_crowder.job import Job
from airflow_crowder.model.arrays import Ints, Labels
from airflow_crowder.model.executor import Executor
from airflow_crowder.model.history import History
from airflow_crowder.model.pairs import Pairs
from airflow_crowder.model.questions import Purpose
from airflow_crowder.model.records import Records
from airflow_crowder.questions.estimate import Estimate

Model = dict[str, Any]
"""A trained mapping, as JSON."""


class Selection(NamedTuple):
    pairs: Pairs
    purpose: Purpose


class Preset(Protocol):
    """``candidates`` is the table that ``compare`` returned for the same records."""

    @property
    def fields(self) -> list[str]:
        """The columns that are compared."""

    def compare(self, executor: Executor) -> pa.Table: ...

    def train(self, candidates: pa.Table, history: History) -> Model: ...

    def resolve(
        self, candidates: pa.Table, history: History, model: Model
    ) -> tuple[Labels, Estimate | None]: ...

    def select(
        self, candidates: pa.Table, history: History, model: Model, count: int, executor: Executor
    ) -> list[Selection]:
        """At most ``count`` pairs in all, best first."""


def duplicate_free_sources(job: Job, records: Records) -> Ints | None:
    """Per record, a number for its source if that is free of duplicates, else -1. ``None`` if none is."""
    origin = records.index["origin"].combine_chunks().dictionary_encode()
    names = origin.dictionary.to_pylist()
    declared = job.source.duplicate_free if job.source else [s.name for s in job.sources if s.duplicate_free]
    if not declared:
        return None
    numbers = [number if declared is True or name in declared else -1 for number, name in enumerate(names)]
    return np.array(numbers)[origin.indices.to_numpy()]
