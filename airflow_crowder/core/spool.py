"""Keeps large text out of a process's memory: it goes to a temporary file, which is then mapped.

The system reads such a file as it is used, and forgets it when memory is short. The file has no name, so it goes
with the process, however that ends.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile, gettempdir
from typing import TypeVar

import numpy as np
import pyarrow as pa

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.errors import WriteError
from airflow_crowder.core.executor import spans

HELD_BYTES = 128 * 2**20
"""So much of one table or column may stay in memory."""
_BLOCKS_HELD = 16
_Data = TypeVar("_Data", pa.Table, pa.Array)


def mapped(pieces: Iterable[pa.Buffer]) -> pa.Buffer:
    """Join pieces of bytes in a temporary file, and map it."""
    # Arrow opens the file again, since Python's own map would hold a descriptor for as long as it lasts.
    with TemporaryFile() as file, pa.OSFile(path := f"/dev/fd/{file.fileno()}", "wb") as stream:
        for piece in pieces:
            try:
                stream.write(piece)
            except OSError as error:
                raise WriteError.of(f"the folder for temporary files, {gettempdir()}", error) from error
        with pa.memory_map(path) as content:
            return content.read_buffer()


def exceed_memory(parts: Iterable[_Data], shares: int = 1) -> tuple[bool, Iterator[_Data]]:
    """Return whether the parts are too large to hold, and the same parts. It reads only as many as tell that."""
    unread, held, room = iter(parts), deque[_Data](), HELD_BYTES // shares
    while room >= 0 and (part := next(unread, None)) is not None:
        held.append(part)
        room -= part.nbytes
    return room < 0, chain((held.popleft() for _ in range(len(held))), unread)


def spooled(tables: Iterable[pa.Table], shares: int = 1) -> pa.Table:
    """Stack one or more tables, and map the result if it is large. Columns that a table lacks are null.

    :param shares: How many such results the caller will hold at once.
    """
    is_large, tables = exceed_memory(tables, shares)
    if not is_large:
        return pa.concat_tables(tables, promote_options="default")
    content, found = pa.BufferReader(mapped(map(_serialized, tables))), []
    while content.tell() < content.size():
        found.append(pa.ipc.open_stream(content).read_all())
    return pa.concat_tables(found, promote_options="default")


def blocks(rows: int, size: int, held: int = _BLOCKS_HELD) -> list[slice]:
    """Cut rows with ``size`` bytes in all into one or more slices, of which so many may be ``held`` at once."""
    return spans(rows, max(rows * HELD_BYTES // max(size * held, 1), 1)) or [slice(0, 0)]


def filtered(table: pa.Table, kept: Flags) -> pa.Table:
    """Keep some rows, and map the result if it is large."""
    return spooled(table[rows].filter(kept[rows]) for rows in blocks(len(table), table.nbytes))


def picked(table: pa.Table, rows: Ints) -> pa.Table:
    """Do as ``table.take`` does, which would first copy each column into one piece."""
    if table.nbytes <= HELD_BYTES or not len(rows):
        return table.take(rows) if len(rows) else table[:0]
    batches = table.to_batches()
    starts = np.cumsum([0, *map(len, batches)])
    batch = (np.searchsorted(starts, rows, "right") - 1).astype(np.min_scalar_type(len(batches)))
    order, place = np.argsort(batch, kind="stable"), np.empty(len(rows), np.int64)
    place[order] = np.arange(len(rows))
    numbers, counts = np.unique_counts(batch)
    groups = zip(numbers, np.split(np.asarray(rows)[order], counts.cumsum()[:-1]), strict=True)
    return pa.Table.from_batches([batches[at].take(some - starts[at]) for at, some in groups]).take(place)


def cells_at(column: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    """Do as ``picked`` does, for one column."""
    return picked(pa.table([column], [""]), rows)[0]


def _serialized(table: pa.Table) -> pa.Buffer:
    with pa.ipc.new_stream(stream := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return stream.getvalue()
