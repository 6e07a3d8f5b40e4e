"""How pairs of texts differ letter by letter. Making Python strings for RapidFuzz would hold the GIL."""

import numpy as np
import pyarrow as pa
from numba import int64, uint64
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.text.strings import Bytes, as_bytes

_BITS = 64


def edit_counts(ours: pa.Array, theirs: pa.Array) -> Ints:
    """Per pair of texts, the fewest characters to insert, delete, replace or swap with the next."""
    counts = np.empty(len(ours), np.int32)
    _count_in_ascii(counts, as_bytes(ours), as_bytes(theirs), np.zeros(256, np.uint64))
    if len(rest := np.flatnonzero(counts < 0)):
        counts[rest] = cpdist(ours.take(rest).to_pylist(), theirs.take(rest).to_pylist(), scorer=OSA.distance)
    return counts


def shared_start(texts: pa.Array, one: Ints, other: Ints) -> Ints:
    """Per pair of positions in ``texts``, the length of the two texts' common prefix."""
    counts = np.empty(len(one), np.int32)
    _shared_start(counts, as_bytes(texts), one.astype(np.intp, copy=False), other.astype(np.intp, copy=False))
    return counts


@compiled
def _shared_start(counts: Ints, texts: Bytes, one: Ints, other: Ints) -> None:
    start, letters = texts
    for pair in range(len(counts)):
        ours, theirs, count = start[one[pair]], start[other[pair]], 0
        for at in range(min(start[one[pair] + 1] - ours, start[other[pair] + 1] - theirs)):
            continues = letters[ours + at] >> 6 == 2  # a character's further bytes
            if letters[ours + at] != letters[theirs + at]:
                count -= continues
                break
            count += not continues
        counts[pair] = count


@compiled
def _count_in_ascii(counts: Ints, ours: Bytes, theirs: Bytes, places: Ints) -> None:
    """Hyyrö's (2003) bit-parallel algorithm. It writes -1 unless both are ASCII and ours has 1 to 64 letters.

    :param places: Scratch, all zero: per letter, where our text has it.
    """
    (start, letters), (their_start, their_letters) = ours, theirs
    one = uint64(1)
    for pair in range(len(counts)):
        first, length, seen = start[pair], start[pair + 1] - start[pair], uint64(0)
        if not 0 < length <= _BITS:
            counts[pair] = -1
            continue
        for at in range(length):
            places[letters[uint64(first + at)]] |= one << uint64(at)
            seen |= letters[uint64(first + at)]
        # A column of the table of distances, as the cells that are one more or one less than those above them.
        more, less, same, before = ~uint64(0), uint64(0), uint64(0), uint64(0)
        count, last = length, uint64(length - 1)
        for at in range(their_start[pair], their_start[pair + 1]):
            equal, seen = places[their_letters[uint64(at)]], seen | their_letters[uint64(at)]
            same = ((equal & more) + more) ^ more | equal | less | (~same & equal) << one & before
            rises, falls = less | ~(same | more), same & more
            count += int64(rises >> last & one) - int64(falls >> last & one)
            rises = rises << one | one
            more, less, before = falls << one | ~(same | rises), rises & same, equal
        for at in range(length):
            places[letters[uint64(first + at)]] = 0
        counts[pair] = count if seen < 128 else -1
