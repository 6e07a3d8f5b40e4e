"""Finds texts among sorted ones by bisection, so that no hash table has to be built for a few."""

from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Ints, read_only
from airflow_crowder.core.kernel import compiled
from airflow_crowder.text.strings import Bytes, from_bytes, sort_order


class Lexicon(NamedTuple):
    """Texts, and the positions that put them in the order of their bytes."""

    texts: Bytes
    order: Ints

    def places(self, wanted: Bytes) -> tuple[Ints, Flags]:
        """Per wanted text, how many texts sort before it, and whether the next one equals it."""
        return _places(self.texts, read_only(self.order), wanted)

    def find(self, wanted: Bytes) -> Ints:
        """Per wanted text, its position among the texts, or -1."""
        place, equal = self.places(wanted)
        return np.where(equal, self.order.take(place, mode="clip"), -1)


def lexicon_of(texts: Bytes) -> Lexicon:
    """Sort texts."""
    return Lexicon(texts, sort_order(from_bytes(texts)))


def taken(values: np.ndarray, position: Ints, default: float = 0) -> np.ndarray:
    """Return the values at the positions that ``find`` gave, with ``default`` for -1."""
    return np.where(position >= 0, values[position], values.dtype.type(default))


@compiled
def _places(texts: Bytes, order: Ints, wanted: Bytes) -> tuple[Ints, Flags]:
    (start, content), (offset, letters) = texts, wanted
    places, equal = np.empty(len(offset) - 1, np.int64), np.zeros(len(offset) - 1, np.bool_)
    for text in range(len(places)):
        low, high, first, length = 0, len(order), offset[text], offset[text + 1] - offset[text]
        while low < high:
            middle = (low + high) // 2
            at, stop = start[order[middle]], start[order[middle] + 1]
            ahead = stop - at - length
            for i in range(min(length, stop - at)):
                if content[at + i] != letters[first + i]:
                    ahead = 1 if content[at + i] > letters[first + i] else -1
                    break
            equal[text] |= ahead == 0
            low, high = (middle + 1, high) if ahead < 0 else (low, middle)
        places[text] = low
    return places, equal
