"""How far chance explains what two records share. A large table has several John Smiths in London.

This is Fellegi and Sunter's weight of a pair, from the values' own frequencies, used only as a ceiling.
"""

from collections.abc import Sequence

import numpy as np

from airflow_crowder.matching.fields import Field, identifies
from airflow_crowder.matching.measures import Measured
from airflow_crowder.matching.prior import similarity_at
from airflow_crowder.matching.weighting import UNLIKE
from airflow_crowder.model.arrays import Floats

# Log-odds: that a record has a duplicate, and that one differs wholly in a field that identifies it.
_HAS_DUPLICATE, _WHOLLY_DIFFERS = -1, -3
_NEARLY_EQUAL, _FEWEST_OTHERS, _FEWEST_FIELDS = 0.9, 0.2, 3


class Coincidence:
    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields, self._size = fields, len(fields[0].value)
        # How often a longer text occurs says little about those that are like it.
        self._applies = len(fields) >= _FEWEST_FIELDS and all(field.is_short for field in fields)
        self._surprise = _surprise(fields) if self._applies else []

    def ceiling(self, measured: Measured) -> Floats:
        """The highest similarity that each pair has earned."""
        pairs, similarities = measured.pairs, measured.similarities
        if not self._applies:
            return np.full(len(pairs), np.inf, np.float32)
        unlike = np.nan_to_num(1 - similarities / UNLIKE).clip(0) * list(map(identifies, self._fields))
        odds = _HAS_DUPLICATE - np.log(self._size) + _WHOLLY_DIFFERS * unlike.max(axis=1)
        for field, surprise, similarity in zip(self._fields, self._surprise, similarities.T, strict=True):
            commoner = np.minimum(surprise[field.value[pairs.left]], surprise[field.value[pairs.right]])
            odds += np.nan_to_num(similarity) * commoner
        # Where nothing differs, nothing could tell the two apart.
        alike = measured.identical | (similarities >= _NEARLY_EQUAL).all(axis=1)
        return np.where(alike, np.inf, similarity_at(odds)).astype(np.float32)


def _surprise(fields: Sequence[Field]) -> list[Floats]:
    """Per field and value, in nats. Identical rows count about once, so that a large entity's values stay rare."""
    rows = np.zeros(len(fields[0].value), np.int64)
    for field in fields:
        rows = rows * 1_000_003 + field.value
    _, row, copies = np.unique(rows, return_inverse=True, return_counts=True)
    copies, found = copies[row].astype(float), []
    for field in fields:
        holders = field.counts.astype(float) ** 2 / np.bincount(field.value, copies, len(field.counts)).clip(
            1
        )
        found.append(np.log((len(rows) + 100) / (holders - 2).clip(_FEWEST_OTHERS), dtype=np.float32))
    return found
