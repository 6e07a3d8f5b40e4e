"""Texts as sparse TF-IDF vectors, of words or of character n-grams."""

import numpy as np
from numba import njit, uint64
from scipy.sparse import csr_array

from airflow_crowder.matching.strings import SPACE, Bytes, Texts, as_bytes
from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.model.executor import spans

_ROWS_AT_A_TIME = 2000
_MULTIPLIER, _SCATTER = np.uint64(1_000_003), np.uint64(0x9E3779B97F4A7C15)
_OPENING, _CLOSING = b"^$"
_SHORT_ROW, _LOPSIDED = 256, 32


def words(texts: Texts) -> csr_array:
    """Which words each text has."""
    return _incidence(as_bytes(texts), 0)


def grams(texts: Texts, length: int) -> csr_array:
    """Which runs of ``length`` characters each text has, spaces aside, so that "KX-T 820" is like "KXT820"."""
    return _incidence(as_bytes(texts), length)


def _incidence(texts: Bytes, length: int) -> csr_array:
    """Terms are told apart by their 64-bit hashes, and numbered as they first appear."""
    offsets, content = texts
    count, most = len(offsets) - 1, int(offsets[-1] - offsets[0]) + len(offsets)
    start = np.zeros(count + 1, np.int32 if most < 2**31 else np.int64)
    terms = np.empty(most if length else most // 2, np.int32)
    table, known = np.zeros((16, 2), np.uint64), 0
    for rows in spans(count, _ROWS_AT_A_TIME):
        part = offsets[rows.start : rows.stop + 1], content
        ends, hashes = _gram_hashes(part, length) if length else _word_hashes(part)
        if len(table) < 1.5 * (known + len(hashes)):
            table = _grown(table, 2 << (known + len(hashes)).bit_length())
        numbers, known = _number(table, known, hashes)
        _append_rows(start[rows.start :], terms, ends, numbers)
    terms.resize(start[-1], refcheck=False)
    return csr_array((np.broadcast_to(np.float32(1), len(terms)), terms, start), shape=(count, known))


@njit(cache=True, nogil=True)
def _word_hashes(texts: Bytes) -> tuple[Ints, Ints]:
    start, content = texts
    ends, hashes, size = np.empty(len(start) - 1, np.int64), np.empty(start[-1] - start[0], np.uint64), 0
    for row in range(len(ends)):
        inside = False
        for at in range(start[row], start[row + 1]):
            if content[at] != SPACE:
                size += not inside
                mixed = ((hashes[size - 1] if inside else _MULTIPLIER) ^ uint64(content[at])) * _SCATTER
                hashes[size - 1] = mixed ^ (mixed >> uint64(32))
            inside = content[at] != SPACE
        ends[row] = size
    return ends, hashes[:size]


@njit(cache=True, nogil=True)
def _gram_hashes(texts: Bytes, length: int) -> tuple[Ints, Ints]:
    start, content = texts
    ends, size = np.empty(len(start) - 1, np.int64), 0
    hashes = np.zeros(start[-1] - start[0] + 2 * len(ends), np.uint64)
    characters = np.full(np.diff(start).max() + length + 2, _OPENING, np.uint64)
    for row in range(len(ends)):
        count = 1
        for at in range(start[row], start[row + 1]):
            if content[at] >> 6 == 2:  # a character's further bytes
                characters[count - 1] = characters[count - 1] << uint64(6) ^ uint64(content[at])
            elif content[at] != SPACE:
                characters[count] = content[at]
                count += 1
        for at in range(count, count + length):
            characters[at] = _CLOSING
        for at in range(max(count + 2 - length, 1) if start[row] < start[row + 1] else 0):
            code = uint64(0)
            for offset in range(length):
                code = code * _MULTIPLIER + characters[at + offset]
            hashes[size] = code
            size += 1
        ends[row] = size
    return ends, hashes[:size]


@njit(cache=True, inline="always")
def _slot(table: Ints, code: int) -> int:
    """In an open hash table, whose rows hold a hash and its number from 1 up."""
    mask = uint64(len(table) - 1)
    slot = (code * _SCATTER) >> uint64(32) & mask
    while table[slot, 0] != code and table[slot, 1]:
        slot = (slot + uint64(1)) & mask
    return slot


@njit(cache=True, nogil=True)
def _grown(table: Ints, size: int) -> Ints:
    grown = np.zeros((size, 2), np.uint64)
    for old in range(len(table)):
        if table[old, 1]:
            slot = _slot(grown, table[old, 0])
            grown[slot, 0], grown[slot, 1] = table[old, 0], table[old, 1]
    return grown


@njit(cache=True, nogil=True)
def _number(table: Ints, known: int, hashes: Ints) -> tuple[Ints, int]:
    numbers = np.empty(len(hashes), np.int32)
    for at in range(len(hashes)):
        slot = _slot(table, hashes[at])
        if not table[slot, 1]:
            known += 1
            table[slot, 0], table[slot, 1] = hashes[at], known
        numbers[at] = table[slot, 1] - uint64(1)
    return numbers, known


@njit(cache=True, nogil=True)
def _append_rows(start: Ints, terms: Ints, ends: Ints, numbers: Ints) -> None:
    """Each row's numbers in order, and once."""
    ranked, size = np.empty(len(numbers), np.int32), start[0]
    for row in range(len(ends)):
        own = numbers[ends[row - 1] if row else 0 : ends[row]]
        if len(own) > _SHORT_ROW:
            ranked[: len(own)] = np.sort(own)
        else:
            # Counting the smaller ones has no branches, and so beats sorting.
            ranked[: len(own)] = -1
            for number in own:
                rank = np.int32(0)
                for other in range(len(own)):
                    rank = np.int32(rank + (own[other] < number))
                ranked[rank] = number
        last = -1
        for at in range(len(own)):
            if ranked[at] > last:
                terms[size] = last = ranked[at]
                size += 1
        start[row + 1] = size


def tf_idf(incidence: csr_array) -> csr_array:
    """Rows of unit length. A term weighs more the fewer rows have it."""
    # A small table cannot show that a term is common, so it counts as part of a larger one.
    weights = np.log((incidence.shape[0] + 100) / (holders(incidence) + 1))
    data = _unit_rows(incidence.indptr, weights, incidence.indices, np.empty(incidence.nnz, np.float32))
    return csr_array((data, incidence.indices, incidence.indptr), incidence.shape)


def unit_rows(vectors: csr_array) -> csr_array:
    data = _unit_rows(
        vectors.indptr, vectors.data.astype(float), np.arange(vectors.nnz), np.empty(vectors.nnz, np.float32)
    )
    return csr_array((data, vectors.indices, vectors.indptr), vectors.shape)


def holders(vectors: csr_array) -> Ints:
    """Per term, how many rows have it."""
    return _count(vectors.indices, vectors.shape[1])


@njit(cache=True, nogil=True)
def _count(terms: Ints, size: int) -> Ints:
    counts = np.zeros(size, np.int32)  # np.bincount would copy the terms to 64 bits
    for term in terms:
        counts[term] += 1
    return counts


@njit(cache=True, nogil=True, error_model="numpy")
def _unit_rows(start: Ints, weights: Floats, which: Ints, data: Floats) -> Floats:
    for row in range(len(start) - 1):
        square = 0.0
        for at in range(start[row], start[row + 1]):
            square += weights[which[at]] ** 2
        length = np.sqrt(square)
        for at in range(start[row], start[row + 1]):
            data[at] = weights[which[at]] / length
    return data


def overlap(vectors: csr_array, left: Ints, right: Ints) -> tuple[Floats, Floats]:
    """Per pair of rows: their cosine, and how much of one lies within the other."""
    return _overlap(vectors.indptr, vectors.indices, vectors.data, left, right)


@njit(cache=True, inline="always")
def bisect(values: Ints, low: int, high: int, value: int) -> int:
    """The first place from ``low`` to ``high`` that has no smaller value."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True)
def _overlap(start: Ints, term: Ints, weight: Floats, left: Ints, right: Ints) -> tuple[Floats, Floats]:
    cosines, within = np.zeros(len(left), np.float32), np.zeros(len(left), np.float32)
    for pair in range(len(left)):
        i, i_stop = start[left[pair]], start[left[pair] + 1]
        j, j_stop = start[right[pair]], start[right[pair] + 1]
        cosine = of_left = of_right = 0.0
        # A record can be the partner of very many, and walking its row for each would take quadratic time.
        skips_left, skips_right = i_stop - i > _LOPSIDED * (j_stop - j), j_stop - j > _LOPSIDED * (i_stop - i)
        while i < i_stop and j < j_stop:
            if skips_left:
                i = bisect(term, i, i_stop - 1, term[j])
            elif skips_right:
                j = bisect(term, j, j_stop - 1, term[i])
            one, other = term[i], term[j]
            if one == other:
                cosine += weight[i] * weight[j]
                of_left += weight[i] ** 2
                of_right += weight[j] ** 2
            i += one <= other
            j += other <= one
        cosines[pair], within[pair] = cosine, max(of_left, of_right)
    return cosines, within
