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
from airflow_crowder.core.threads import threaded

HELD_BYTES = 128 * 2**20
"""So much of one table or column may stay in memory."""
_LARGE_BLOCKS, _SMALL_BLOCKS = 4, 64  # that fit into those bytes
_SECONDS_PER_CELL = 1e-7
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


def blocks(rows: int, size: int) -> list[slice]:
    """Cut rows with ``size`` bytes in all into slices that are worked on in turn: just one, if it may be held."""
    return small_blocks(rows, size, _LARGE_BLOCKS) if size > HELD_BYTES else [slice(0, rows)]


def small_blocks(rows: int, size: int, held: int = _SMALL_BLOCKS) -> list[slice]:
    """Cut such rows into slices for threads, of which so many may be ``held`` at once."""
    return spans(rows, max(rows * HELD_BYTES // max(size * held, 1), 1))


def filtered(table: pa.Table, kept: Flags) -> pa.Table:
    """Keep some rows, and map the result if it is large."""
    return spooled(table[rows].filter(kept[rows]) for rows in blocks(len(table), table.nbytes))


def picked(table: pa.Table, rows: Ints) -> pa.Table:
    """Do as ``table.take`` does, but on threads, and without copying a large table's columns into one piece."""
    if not len(rows):
        return table[:0]
    seconds = len(rows) * table.num_columns * _SECONDS_PER_CELL
    if table.nbytes > HELD_BYTES:
        table, rows = _by_batch(table, rows, seconds)
    columns = threaded(lambda column: column.take(rows), table.columns, seconds)
    return pa.table(list(columns), schema=table.schema)


def cells_at(column: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    """Do as ``picked`` does, for one column."""
    return picked(pa.table([column], [""]), rows)[0]


def _by_batch(table: pa.Table, rows: Ints, seconds: float) -> tuple[pa.Table, Ints]:
    """Take the rows from each batch of the table in turn. Return them, and where each of ``rows`` now is."""
    batches = table.to_batches()
    starts = np.cumsum([0, *map(len, batches)])
    batch = (np.searchsorted(starts, rows, "right") - 1).astype(np.min_scalar_type(len(batches)))
    order, place = np.argsort(batch, kind="stable"), np.empty(len(rows), np.int64)
    place[order] = np.arange(len(rows))
    wanted = np.split((rows - starts[batch])[order], np.bincount(batch).cumsum()[:-1])
    used = [number for number, some in enumerate(wanted) if len(some)]
    found = threaded(lambda number: batches[number].take(wanted[number]), used, seconds)
    return pa.Table.from_batches(found), place


def _serialized(table: pa.Table) -> pa.Buffer:
    with pa.ipc.new_stream(stream := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return stream.getvalue()
