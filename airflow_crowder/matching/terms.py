"""Texts as sparse TF-IDF vectors, of words or of character n-grams."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from scipy.sparse import csr_array

from airflow_crowder.model.arrays import Floats, Ints

Texts = Sequence[str] | np.ndarray


def words(texts: Texts) -> csr_array:
    """Which words each text has."""
    split = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
    flat, rows = split.flatten(), pc.list_parent_indices(split).to_numpy()
    filled = pc.not_equal(flat, "")
    coded = flat.filter(filled).dictionary_encode()
    return _incidence(rows[np.asarray(filled)], coded, len(texts))


def grams(texts: Texts, length: int) -> csr_array:
    """Which runs of ``length`` characters each text has, spaces aside, so that "KX-T 820" is like "KXT820"."""
    padded = [f"^{text.replace(' ', '')}$".ljust(length, "$") if text else "" for text in texts]
    sizes = np.fromiter(map(len, padded), np.int64, len(padded))
    points = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)
    starts = np.flatnonzero(rows[length - 1 :] == rows[: max(len(rows) - length + 1, 0)])
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(length):
        hashes = hashes * np.uint64(1_000_003) + points[starts + offset]
    return _incidence(rows[starts], pa.array(hashes).dictionary_encode(), len(texts))


def _incidence(rows: Ints, terms: pa.DictionaryArray, count: int) -> csr_array:
    ones = np.ones(len(rows), np.float32)
    places = rows.astype(np.int32), terms.indices.to_numpy()
    matrix = csr_array((ones, places), shape=(count, len(terms.dictionary)))
    matrix.data[:] = 1
    return matrix


def tf_idf(incidence: csr_array) -> csr_array:
    """Rows of unit length. A term weighs more the fewer rows have it."""
    having = np.bincount(incidence.indices, minlength=incidence.shape[1])
    # A small table cannot show that a term is common, so it counts as part of a larger one.
    weights = np.log((incidence.shape[0] + 100) / (having + 1))[incidence.indices]
    return unit_rows(csr_array((weights, incidence.indices, incidence.indptr), incidence.shape))


def unit_rows(vectors: csr_array) -> csr_array:
    lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
    data = (vectors.data / np.repeat(lengths, np.diff(vectors.indptr))).astype(np.float32)
    return csr_array((data, vectors.indices, vectors.indptr), vectors.shape)


def overlap(vectors: csr_array, left: Ints, right: Ints) -> tuple[Floats, Floats]:
    """Per pair of rows: their cosine, and how much of one lies within the other."""
    return _overlap(vectors.indptr, vectors.indices, vectors.data, left, right)


@njit(cache=True, nogil=True)
def _overlap(start: Ints, term: Ints, weight: Floats, left: Ints, right: Ints) -> tuple[Floats, Floats]:
    cosines, within = np.zeros(len(left), np.float32), np.zeros(len(left), np.float32)
    for pair in range(len(left)):
        i, i_stop = start[left[pair]], start[left[pair] + 1]
        j, j_stop = start[right[pair]], start[right[pair] + 1]
        cosine = of_left = of_right = 0.0
        while i < i_stop and j < j_stop:
            one, other = term[i], term[j]
            if one == other:
                cosine += weight[i] * weight[j]
                of_left += weight[i] ** 2
                of_right += weight[j] ** 2
            i += one <= other
            j += other <= one
        cosines[pair], within[pair] = cosine, max(of_left, of_right)
    return cosines, within
