"""Joins dictionary-encoded columns row by row, several times faster than Arrow decodes them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numba import uint64

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.kernel import compiled, prefetch
from airflow_crowder.text.strings import SPACE, as_bytes, from_bytes


def spaced(columns: Sequence[tuple[pa.Array, Ints]]) -> pa.Array:
    """Per row, join the texts that are not blank with spaces. A column is its texts, and each row's position."""
    cells, start = [], np.zeros(len(columns[0][1]) + 1, np.int64)
    for texts, value in columns:
        offset, letters = as_bytes(texts)
        first = offset.take(value := value.astype(np.intp))
        cells.append((letters, first, length := offset[1:].take(value) - first))
        start[1:] += length + (length > 0)
    start = (start - (start > 0)).cumsum()
    content, cursor = np.full(start[-1], SPACE, np.uint8), start[:-1].copy()
    for letters, first, length in cells:
        _copy(content, cursor, letters, first, length)
    return from_bytes((start, content))


@compiled
def _copy(content: Ints, cursor: Ints, letters: Ints, first: Ints, length: Ints) -> None:
    for row in range(len(cursor)):
        prefetch(letters, first[row + 16 if row + 16 < len(first) else row])
        to, at = cursor[row], first[row]
        for i in range(length[row]):
            content[uint64(to + i)] = letters[uint64(at + i)]
        cursor[row] += length[row] + (length[row] > 0)
