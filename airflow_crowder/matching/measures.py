"""Every measure of some pairs, field by field and over whole records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from airflow_crowder.matching.fields import Field, Measures
from airflow_crowder.matching.whole_record import WholeRecord
from airflow_crowder.model.arrays import Flags, Floats
from airflow_crowder.model.executor import Executor, spans
from airflow_crowder.model.pairs import Pairs

_PAIRS_PER_PART = 100_000
_SECONDS_PER_FIELD = 5e-7


@dataclass(frozen=True)
class Measured:
    """NaN stands where either record is blank."""

    similarities: Floats  # (pairs, fields)
    by_field: list[Floats]  # each (measures, pairs)
    whole: Measures
    identical: Flags

    def features(self, weights: Floats, kept: Flags) -> Iterator[np.ndarray]:
        """For the ``kept`` pairs, scaled to how far each may move a logit."""
        for measures, weight in zip(self.by_field, weights, strict=True):
            scale = 2 * np.sqrt(max(weight, 0.25) / len(measures))
            yield from (scale * measure[kept] for measure in measures)
            yield 0.3 * np.isfinite(measures[0, kept])
        yield from (measure[kept] for measure in self.whole.values())
        yield self.identical[kept]


def measure(fields: Sequence[Field], whole: WholeRecord, pairs: Pairs, executor: Executor) -> Measured:
    parts = list(
        executor.map(
            _measure,
            (fields, whole),
            [pairs[span] for span in spans(len(pairs), _PAIRS_PER_PART)] or [pairs],
            activity="comparing records",
            seconds=len(pairs) * (len(fields) + 2) * _SECONDS_PER_FIELD,
        )
    )
    # Taking each piece out of its part frees it as the copy grows.
    return Measured(
        np.concatenate([part.similarities for part in parts]),
        [np.hstack([part.by_field.pop(0) for part in parts]) for _ in fields],
        {name: np.concatenate([part.whole.pop(name) for part in parts]) for name in list(parts[0].whole)},
        np.concatenate([part.identical for part in parts]),
    )


def _measure(table: tuple[Sequence[Field], WholeRecord], pairs: Pairs) -> Measured:
    fields, whole = table
    compared = [field.compare(pairs.left, pairs.right) for field in fields]
    return Measured(
        np.column_stack([similarity for similarity, _ in compared]).astype(np.float32),
        [np.array(list(measures.values()), np.float16) for _, measures in compared],
        whole.compare(pairs.left, pairs.right),
        np.all([field.value[pairs.left] == field.value[pairs.right] for field in fields], axis=0),
    )
