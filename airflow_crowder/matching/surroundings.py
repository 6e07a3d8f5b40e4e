"""How a pair stands among the other pairs of its two records."""

import numpy as np
from numba import njit
from scipy.special import expit

from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.model.pairs import Pairs


def best_per_record(pairs: Pairs, score: Floats, default: float) -> Floats:
    best = np.full((pairs.size, 1), default, score.dtype)
    for records in (pairs.left, pairs.right):
        _rank(best, records, score)
    return best[:, 0]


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
    return [
        2 * (similarity - rival.max(axis=0)),
        2 * (similarity - rival.min(axis=0)),
        crowding.sum(axis=0),
        2 * abs(crowding[0] - crowding[1]),
        _shared_partners(pairs.size, pairs.left, pairs.right, expit(odds).astype(np.float32)),
    ]


@njit(cache=True, nogil=True)
def _shared_partners(size: int, left: Ints, right: Ints, chance: Floats) -> Floats:
    """The cosine of two records' chances to match each record, themselves included."""
    start, square = np.zeros(size + 1, np.int64), np.ones(size, np.float32)
    for pair in range(len(left)):
        for record in (left[pair], right[pair]):
            start[record] += 1
            square[record] += chance[pair] ** 2
    start, listed = np.cumsum(start), np.empty(2 * len(left), np.int32)
    for pair in range(len(left)):
        for record in (left[pair], right[pair]):
            start[record] -= 1
            listed[start[record]] = pair
    cosines, ours = np.zeros(len(left), np.float32), np.zeros(size, np.float32)
    for record in range(size):
        own = range(start[record], start[record + 1])
        for at in own:
            ours[left[listed[at]] ^ right[listed[at]] ^ record] = chance[listed[at]]
        for at in own:
            pair = listed[at]
            other = left[pair] ^ right[pair] ^ record
            # Only the shorter list is walked, or a record with very many partners would take quadratic time.
            if (start[other + 1] - start[other], other) < (len(own), record):
                shared = 2 * chance[pair]
                for theirs in range(start[other], start[other + 1]):
                    shared += (
                        chance[listed[theirs]] * ours[left[listed[theirs]] ^ right[listed[theirs]] ^ other]
                    )
                cosines[pair] = shared / np.sqrt(square[record] * square[other])
        for at in own:
            ours[left[listed[at]] ^ right[listed[at]] ^ record] = 0
    return cosines
