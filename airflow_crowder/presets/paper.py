"""``preset: paper``: the method of Whang, Lofgren and Garcia-Molina (VLDB 2013)."""

from dataclasses import asdict
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from airflow_crowder.blocking.sorted_neighborhood import Neighbors, sorted_neighborhood
from airflow_crowder.comparison.similarity import InverseDistance, MeanJaro, Similarity, normalize
from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.questions import Purpose
from airflow_crowder.core.records import Records
from airflow_crowder.presets.base import (
    Earlier,
    Json,
    Parts,
    Resolution,
    Scored,
    Selection,
    duplicate_free_sources,
    table_in,
)
from airflow_crowder.presets.independent import IndependentRound, resolver_of
from airflow_crowder.scoring.buckets import BucketMapping, even_buckets
from airflow_crowder.selection import exhaustive
from airflow_crowder.selection.baselines import training_pairs
from airflow_crowder.votes.majority import majority

DEFAULT_TRAINING_PAIRS = 300
_THRESHOLD = 0.95


class PaperPreset:
    """The ``Preset`` with sorted neighborhood, one similarity, a bucket mapping and independent pairs."""

    def __init__(self, job: Job, records: Records) -> None:
        self._job, self._records = job, records
        self._resolver = resolver_of(job, _THRESHOLD)

    @cached_property
    def fields(self) -> list[str]:
        """The compared columns: by default those at least half filled, since a blank lowers the mean."""
        if self._job.fields:
            return self._job.fields
        text, source = self._records.text, self._job.source
        names = [name for name in text.column_names if not source or name != source.column]
        filled = [name for name in names if pc.mean(pc.not_equal(text[name], "")).as_py() >= 0.5]
        return filled or names or text.column_names

    def similarity(self) -> Similarity:
        """Build the job's similarity of records."""
        columns, is_jaro = list(map(self._values, self.fields)), self._job.similarity == "jaro"
        return MeanJaro(columns) if is_jaro else InverseDistance(np.column_stack(columns))

    def compare(
        self, scored: Scored | None, earlier: Earlier[Neighbors] | None, executor: Executor
    ) -> Neighbors:
        job = self._job
        found = sorted_neighborhood(
            [self._values(key) for key in job.candidates.keys or self.fields[:1]],
            self.similarity(),
            window=job.candidates.window,
            reach=job.candidates.reach,
            floor=min(job.mapping.min_similarity, job.threshold or _THRESHOLD),
            exclusive=duplicate_free_sources(job, self._records),
            executor=executor,
        )
        if job.selector == "exhaustive":
            # Refuse before training answers are paid for, when any untrained pair may yet be uncertain.
            exhaustive.require_small(found.pairs.size, max(len(found.pairs) - self._training_pairs, 0))
        return found

    def train(self, neighbors: Neighbors, history: History) -> BucketMapping:
        settings = self._job.mapping
        verdicts = majority(history.votes[history.purpose[history.votes.question] == Purpose.TRAINING])
        at = neighbors.pairs.find(verdicts.pairs)
        return BucketMapping.train(
            neighbors.similarity[at[at >= 0]],
            verdicts.same[at >= 0],
            floor=settings.min_similarity,
            ceiling=self._ceiling(neighbors),
            buckets=settings.buckets,
            min_samples=settings.min_samples,
        )

    def resolve(
        self, neighbors: Neighbors, history: History, model: BucketMapping, executor: Executor
    ) -> Resolution:
        found = self._round(neighbors, history, model).resolve(executor)
        return found if any(model.samples) else found._replace(estimate=None)

    def select(
        self, neighbors: Neighbors, history: History, model: BucketMapping, turn: Turn, executor: Executor
    ) -> list[Selection]:
        missing = min(self._training_pairs - int((history.purpose == Purpose.TRAINING).sum()), turn.count)
        trains = missing > 0 and self._job.selector != "random"
        if trains and len(training := self._training(neighbors, history, missing)):
            return [Selection(training, Purpose.TRAINING)]
        return self._round(neighbors, history, model).select(turn, executor)

    @property
    def _training_pairs(self) -> int:
        """The number of training questions: by default at most a third of what the job may ever spend."""
        caps: list[int | None] = [3 * DEFAULT_TRAINING_PAIRS]
        first = self._job.tiers[0]
        for budget in filter(None, [self._job.budget, first.budget]):
            caps += [budget.answers, int(budget.money / first.cost) if budget.money and first.cost else None]
        return self._job.mapping.training_pairs or max(min(cap for cap in caps if cap is not None) // 3, 1)

    def _training(self, neighbors: Neighbors, history: History, count: int) -> Pairs:
        """Choose up to ``count`` training questions, evenly over the buckets."""
        settings, rng = self._job.mapping, np.random.default_rng([self._job.seed, len(history.asked)])
        eligible = neighbors.similarity >= settings.min_similarity
        pairs, similarity = neighbors.pairs[eligible], neighbors.similarity[eligible]
        bucket = even_buckets(similarity, settings.min_similarity, self._ceiling(neighbors), settings.buckets)
        return pairs[training_pairs(bucket, np.isin(pairs.codes, history.asked.codes), count, rng)]

    def _ceiling(self, neighbors: Neighbors) -> float:
        return float(neighbors.similarity.max(initial=self._job.mapping.min_similarity))

    def to_parts(self, neighbors: Neighbors) -> Parts:
        columns = neighbors.pairs.left, neighbors.pairs.right, neighbors.similarity, neighbors.in_window
        return {"candidates": pa.table(list(columns), ["left", "right", "similarity", "in_window"])}

    def from_parts(self, parts: Parts) -> Neighbors:
        left, right, *scores = (column.to_numpy() for column in table_in(parts, "candidates").columns)
        return Neighbors(Pairs(len(self._records), left, right), *scores)

    def to_json(self, model: BucketMapping) -> Json:
        return asdict(model)

    def from_json(self, model: Json) -> BucketMapping:
        return TypeAdapter(BucketMapping).validate_python(model)

    def _round(self, neighbors: Neighbors, history: History, model: BucketMapping) -> IndependentRound:
        graph = neighbors.graph(model.probability(neighbors.similarity))
        return IndependentRound(self._job, self._resolver, graph, history)

    def _values(self, field: str) -> np.ndarray:
        """Read a column as the similarity needs it: as text, or as numbers."""
        if self._job.similarity == "jaro":
            return normalize(self._records.text[field])
        numbers = np.empty(len(self._records))
        for row, cell in enumerate(self._records.text[field].to_pylist()):
            try:
                numbers[row] = float(cell.strip() or "nan")
            except ValueError:
                raise InputError(
                    f"Record {str(self._records.ids[row])!r}, column {field!r}: {cell[:40]!r} is not a number. "
                    "`similarity: inverse_distance` needs numbers written like 1234.5."
                ) from None
        return numbers
