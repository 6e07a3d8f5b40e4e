"""Arrow strings as compiled code reads them, and in order."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit, uint64

from airflow_crowder.model.arrays import Ints

Texts: TypeAlias = Sequence[str] | np.ndarray | pa.Array
Bytes = tuple[Ints, Ints]
"""Where each text starts, and the UTF-8 of them all."""

SPACE = ord(" ")


def as_bytes(texts: Texts) -> Bytes:
    array = pa.array(texts, pa.large_string()) if not isinstance(texts, pa.Array) else texts
    _, offsets, data = (array := array.cast(pa.large_string())).buffers()
    start, content = np.frombuffer(offsets, np.int64), np.frombuffer(data, np.uint8)
    # Numba would compile everything twice, for buffers that can be written and for those that cannot.
    start.flags.writeable = content.flags.writeable = False
    return start[array.offset :][: len(array) + 1], content


def from_bytes(start: Ints, content: Ints) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(start) - 1, pa.py_buffer(start), pa.py_buffer(content))


def sort_order(texts: pa.Array) -> Ints:
    """Stable. Comparing strings is slow, so only those that begin alike are compared."""
    prefixes = _prefixes(as_bytes(texts))
    order = np.argsort(prefixes)
    equal = np.diff(prefixes[order]) == 0
    tied = np.append(equal, False) | np.append(False, equal)
    rows = np.sort(order[tied])
    keys = pa.table({"prefix": prefixes[rows], "text": texts.take(rows)})
    order[tied] = rows[pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()]
    return order


def distinct(texts: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct texts in order, and the place of each text among them."""
    order, rank = sort_order(texts), np.empty(len(texts), np.int32)
    ordered = texts.take(order)
    new = np.append(True, pc.not_equal(ordered[1:], ordered[:-1]))
    rank[order] = np.cumsum(new) - 1
    return ordered.filter(new), rank


@njit(cache=True, nogil=True)
def _prefixes(texts: Bytes) -> Ints:
    start, content = texts
    prefixes = np.zeros(len(start) - 1, np.uint64)
    for row in range(len(prefixes)):
        for at in range(min(start[row + 1] - start[row], 8)):
            prefixes[row] |= uint64(content[start[row] + at]) << uint64(56 - 8 * at)
    return prefixes
