"""Arrow strings as buffers that compiled code can read, and their order."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Flags, Ints, read_only
from airflow_crowder.core.spool import blocks, exceed_memory, mapped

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


def from_bytes(texts: Bytes) -> pa.Array:
    """The inverse of ``as_bytes``."""
    return pa.LargeStringArray.from_buffers(len(texts[0]) - 1, *map(pa.py_buffer, texts))


def without_bytes(texts: Bytes, dropped: Flags) -> pa.Array:
    """Remove the bytes that are flagged."""
    (start, content), at = texts, np.flatnonzero(dropped)
    return from_bytes((start - np.searchsorted(at, start), content[~dropped]))


def concatenated(parts: Iterable[pa.Array]) -> pa.Array:
    """Join one or more arrays of large strings, and map the result if it is large."""
    is_large, parts = exceed_memory(parts)
    if not is_large:
        first, *others = parts
        return pa.concat_arrays([first, *others]) if others else first
    offsets: list[Ints] = [np.zeros(1, np.int64)]

    def contents() -> Iterator[pa.Buffer]:
        for start, content in map(as_bytes, filter(len, parts)):
            offsets.append(start[1:] - start[0] + offsets[-1][-1])
            yield pa.py_buffer(content[start[0] : start[-1]])

    content = mapped(contents())
    return from_bytes((np.concatenate(offsets), content))


def gathered(texts: pa.Array, positions: Ints) -> pa.Array:
    """Take texts at positions that seldom repeat, and map the result if it is large."""
    parts = blocks(len(positions), texts.nbytes)
    return concatenated(texts.take(positions[span]).cast(pa.large_string()) for span in parts)


def sort_order(texts: pa.Array) -> Ints:
    """Return the positions that put ``texts`` in order. The sort is stable."""
    # NumPy sorts by the first few bytes, many times faster than Arrow, which then has only to order the ties.
    (start, content), place = as_bytes(texts), np.uint64(2 ** len(texts).bit_length() - 1)
    content = content if len(content) >= 8 else np.pad(content, (0, 8))
    first = start[:-1].clip(max=len(content) - 8)  # the last texts are read from earlier on, and shifted
    heads = np.ndarray(len(content) - 7, ">u8", content, strides=1)[first]
    heads = heads << 8 * (start[:-1] - first).astype(np.uint64)
    heads = heads & _FIRST_BYTES[np.diff(start).clip(max=8)] & ~place | np.arange(len(texts), dtype=np.uint64)
    heads.sort()
    rough = (heads & place).astype(np.int32)
    keys = pa.record_batch({"head": heads & ~place, "text": gathered(texts, rough)})
    order = pc.sort_indices(keys, [("head", "ascending"), ("text", "ascending")])
    return rough.take(order.to_numpy().view(np.int64))
