"""Arrow strings as buffers that compiled code can read, and their order and hashes."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import uint64

from airflow_crowder.core.arrays import Ints, read_only
from airflow_crowder.core.kernel import compiled

Texts: TypeAlias = Sequence[str] | np.ndarray | pa.Array
Bytes = tuple[Ints, Ints]
"""Arrow's layout of texts: the offsets, of shape (texts + 1,), and the UTF-8 bytes that they point into."""

SPACE = ord(" ")
_FIRST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


def as_bytes(texts: Texts) -> Bytes:
    """Return the buffers of ``texts``. Those of an Arrow array of large strings are not copied."""
    array = pa.array(texts, pa.large_string()) if not isinstance(texts, pa.Array) else texts
    _, offsets, data = (array := array.cast(pa.large_string())).buffers()
    start, content = read_only(np.frombuffer(offsets, np.int64)), read_only(np.frombuffer(data, np.uint8))
    return start[array.offset :][: len(array) + 1], content


def sort_order(texts: pa.Array) -> Ints:
    """Return the positions that put ``texts`` in order. The sort is stable."""
    # Arrow sorts several times faster once the texts lie in the order of their first few bytes.
    (start, content), place = as_bytes(texts), np.uint64(2 ** len(texts).bit_length() - 1)
    padded = np.append(content[start[0] : start[-1]], np.zeros(8, np.uint8))
    heads = np.ndarray(len(padded) - 7, ">u8", padded, strides=1)[start[:-1] - start[0]]
    heads = heads & _FIRST_BYTES[np.diff(start).clip(max=8)] & ~place | np.arange(len(texts), dtype=np.uint64)
    rough = (np.sort(heads) & place).astype(np.int32)
    return rough.take(pc.sort_indices(texts.take(rough)).to_numpy().view(np.int64))


def row_hashes(text: pa.Table) -> Ints:
    """Hash each row to 64 bits, to tell when it changes. The values are part of the snapshots' format."""
    hashes = np.ones(len(text), np.uint64)
    for column in text.columns:
        start = 0
        for chunk in filter(len, column.chunks):
            _mix(as_bytes(chunk), hashes[start : (start := start + len(chunk))])
    return hashes


@compiled
def _mix(texts: Bytes, hashes: Ints) -> None:
    start, content = texts
    for row in range(len(hashes)):
        state = hashes[row]
        for at in range(start[row], start[row + 1] + 1):
            state = (state ^ uint64(content[at] if at < start[row + 1] else 256)) * uint64(0x9E3779B97F4A7C15)
            state ^= state >> uint64(32)
        hashes[row] = state
