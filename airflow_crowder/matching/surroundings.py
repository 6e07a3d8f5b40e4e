"""How a pair stands among the other pairs of its two records."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array, eye_array
from scipy.special import expit

from airflow_crowder.matching.terms import overlap, unit_rows
from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.model.pairs import Pairs

SURROUNDINGS = 5


def best_few(pairs: Pairs, similarity: Floats, count: int = 8) -> Floats:
    """Per record, its ``count`` highest similarities, filled up with 0."""
    best = np.full((pairs.size, count), -np.inf, similarity.dtype)
    for records in (pairs.left, pairs.right):
        _rank(best, records, similarity)
    best[best == -np.inf] = 0
    return best


@njit(cache=True, nogil=True)
def _rank(best: Floats, records: Ints, similarity: Floats) -> None:
    for pair in range(len(records)):
        record, place = records[pair], best.shape[1] - 1
        if similarity[pair] > best[record, place]:
            while place and best[record, place - 1] < similarity[pair]:
                best[record, place] = best[record, place - 1]
                place -= 1
            best[record, place] = similarity[pair]


def surroundings(pairs: Pairs, similarity: Floats, ranked: Floats, odds: Floats) -> list[Floats]:
    """A pair's lead over its records' other pairs, how crowded they are, and the partners that they share."""
    ends = np.stack([pairs.left, pairs.right])
    first, second = (ranked[:, rank].copy()[ends] for rank in (0, 1))
    rival = np.where(similarity >= first, second, first)
    crowding = ranked[:, 1:].mean(axis=1)[ends]
    upper = csr_array((expit(odds), (pairs.left, pairs.right)), (pairs.size, pairs.size))
    partners = upper + upper.T + eye_array(pairs.size, format="csr")
    return [
        2 * (similarity - rival.max(axis=0)),
        2 * (similarity - rival.min(axis=0)),
        crowding.sum(axis=0),
        2 * abs(crowding[0] - crowding[1]),
        overlap(unit_rows(partners), pairs.left, pairs.right)[0],
    ]
