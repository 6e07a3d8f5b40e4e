"""Each row's nearest rows by cosine, found through its rarest terms. The work per row is bounded."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from airflow_crowder.matching.terms import holders
from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.model.executor import Executor, spans
from airflow_crowder.model.pairs import Pairs

_POSTINGS_PER_ROW = 3000
_ROWS_PER_PART = 20_000
_SECONDS_PER_ROW = 4e-5


Sparse = tuple[Ints, Ints, Floats]
"""Where each row starts, and the columns and values of all."""


@dataclass(frozen=True)
class _Index:
    rows: Ints
    queries: Sparse
    postings: Sparse
    exclusive: Ints
    count: int


def nearest(vectors: csr_array, rows: Ints, count: int, exclusive: Ints, executor: Executor) -> Pairs:
    """Each of ``rows`` paired with up to ``count`` neighbours.

    Rows with the same number in ``exclusive``, unless it is -1, are not neighbours.
    """
    everything, having = (vectors.indptr, vectors.indices, vectors.data), holders(vectors)
    queries = _rarest(everything, rows, having)
    parts = executor.map(
        _search_part,
        _Index(rows, queries, _postings(everything, queries[1], having), exclusive.astype(np.int32), count),
        spans(len(rows), _ROWS_PER_PART),
        activity="finding similar records",
        seconds=len(rows) * _SECONDS_PER_ROW,
    )
    found = np.concatenate([np.empty((0, count), np.int32), *parts])
    filled = found >= 0
    return Pairs.between(
        vectors.shape[0], np.repeat(rows.astype(np.int32), filled.sum(axis=1)), found[filled]
    )


@njit(cache=True, nogil=True)
def _rarest(vectors: Sparse, rows: Ints, having: Ints) -> Sparse:
    """Of each row, as many terms as its allowance covers, the rarest first."""
    start, terms, weights = vectors
    most = (start[rows + 1] - start[rows]).sum()
    starts, chosen, weight = (
        np.zeros(len(rows) + 1, np.int64),
        np.empty(most, np.int32),
        np.empty(most, np.float32),
    )
    for at, row in enumerate(rows):
        size, allowance = starts[at], _POSTINGS_PER_ROW
        lengths = having[terms[start[row] : start[row + 1]]]
        for entry in np.argsort(lengths, kind="mergesort"):
            allowance -= lengths[entry]
            if allowance < 0:
                break
            chosen[size], weight[size] = terms[start[row] + entry], weights[start[row] + entry]
            size += 1
        starts[at + 1] = size
    return starts, chosen[: starts[-1]], weight[: starts[-1]]


@njit(cache=True, nogil=True)
def _postings(vectors: Sparse, wanted: Ints, having: Ints) -> Sparse:
    """Per term, the rows that have it. Only the ``wanted`` terms get theirs."""
    start, terms, weights = vectors
    listed, starts = np.zeros(len(having), np.bool_), np.zeros(len(having) + 1, np.int64)
    listed[wanted] = True
    starts[1:] = np.cumsum(having * listed)
    cursor, rows, weight = starts.copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for row in range(len(start) - 1):
        for at in range(start[row], start[row + 1]):
            if listed[terms[at]]:
                rows[cursor[terms[at]]], weight[cursor[terms[at]]] = row, weights[at]
                cursor[terms[at]] += 1
    return starts, rows, weight


def _search_part(index: _Index, part: slice) -> Ints:
    start, terms, weights = index.queries
    queries = start[part.start : part.stop + 1], terms, weights
    return _search(index.rows[part], queries, index.postings, index.exclusive, index.count)


@njit(cache=True, nogil=True)
def _search(rows: Ints, queries: Sparse, postings: Sparse, exclusive: Ints, count: int) -> Ints:
    (start, terms, weights), (posting_start, holder, held) = queries, postings
    found = np.full((len(rows), count), -1, np.int32)
    score, touched = np.zeros(len(exclusive), np.float32), np.empty(_POSTINGS_PER_ROW, np.uint32)
    top = np.empty(count, np.float32)
    for at, row in enumerate(rows):
        seen = 0
        for entry in range(start[at], start[at + 1]):
            for posting in range(posting_start[terms[entry]], posting_start[terms[entry] + 1]):
                touched[seen] = other = np.uint32(holder[posting])
                seen += score[other] == 0
                score[other] += weights[entry] * held[posting]
        top[:] = 0
        for other in touched[:seen]:
            if score[other] > top[-1] and other != row and not 0 <= exclusive[row] == exclusive[other]:
                place = count - 1
                while place and top[place - 1] < score[other]:
                    top[place], found[at, place] = top[place - 1], found[at, place - 1]
                    place -= 1
                top[place], found[at, place] = score[other], other
            score[other] = 0
    return found
