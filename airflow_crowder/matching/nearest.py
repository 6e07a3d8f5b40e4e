"""Each row's nearest rows by cosine, found through its rarest terms. The work per row is bounded."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.model.executor import Executor, spans
from airflow_crowder.model.pairs import Pairs

_POSTINGS_PER_ROW = 3000
_ROWS_PER_PART = 20_000
_SECONDS_PER_ROW = 4e-5


@dataclass(frozen=True)
class _Index:
    rows: csr_array
    postings: csr_array
    exclusive: Ints
    count: int


def nearest(vectors: csr_array, count: int, exclusive: Ints, executor: Executor) -> Pairs:
    """Each row paired with up to ``count`` neighbours.

    Rows with the same number in ``exclusive``, unless it is -1, are not neighbours.
    """
    size = vectors.shape[0]
    parts = executor.map(
        _search_part,
        _Index(vectors, vectors.T.tocsr(), exclusive.astype(np.int32), count),
        spans(size, _ROWS_PER_PART),
        activity="finding similar records",
        seconds=size * _SECONDS_PER_ROW,
    )
    found = np.concatenate([np.empty((0, count), np.int32), *parts])
    row, rank = np.nonzero(found >= 0)
    return Pairs.between(size, row, found[row, rank])


def _search_part(index: _Index, part: slice) -> Ints:
    rows, postings = index.rows[part], index.postings
    return _search(
        (rows.indptr, rows.indices, rows.data),
        (postings.indptr, postings.indices, postings.data),
        part.start,
        index.exclusive,
        index.count,
    )


@njit(cache=True, nogil=True)
def _search(
    rows: tuple[Ints, Ints, Floats],
    postings: tuple[Ints, Ints, Floats],
    first: int,
    exclusive: Ints,
    count: int,
) -> Ints:
    (start, terms, weights), (posting_start, holders, held) = rows, postings
    found = np.full((len(start) - 1, count), -1, np.int32)
    score, touched = np.zeros(len(exclusive), np.float32), np.empty(_POSTINGS_PER_ROW, np.int32)
    top = np.empty(count, np.float32)
    for at in range(len(found)):
        row, own = first + at, terms[start[at] : start[at + 1]]
        lengths = posting_start[own + 1] - posting_start[own]
        allowance, seen = _POSTINGS_PER_ROW, 0
        for entry in np.argsort(lengths, kind="mergesort"):
            if lengths[entry] > allowance:
                break
            allowance -= lengths[entry]
            for posting in range(posting_start[own[entry]], posting_start[own[entry] + 1]):
                other = holders[posting]
                if score[other] == 0:
                    touched[seen] = other
                    seen += 1
                score[other] += weights[start[at] + entry] * held[posting]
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
