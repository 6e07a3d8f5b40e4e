"""A column's cleaned cells, encoded by a sorted dictionary."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.spool import blocks, small_blocks
from airflow_crowder.core.threads import threaded
from airflow_crowder.text.lexicon import Lexicon
from airflow_crowder.text.strings import as_bytes, concatenated, gathered, sort_order

_SECONDS_PER_BYTE = 5e-8


class Values(NamedTuple):
    """A dictionary-encoded column. Its field names are also the names of its stored arrays."""

    texts: pa.Array  # distinct and sorted, with the blank first
    value: Ints  # per record, its position in ``texts``

    def at(self, records: Ints | slice) -> "Values":
        """Return the values of only some records."""
        used, value = np.unique(np.append(0, self.value[records]), return_inverse=True)
        return Values(self.texts.take(used), value[1:])

    def updated(self, position: Ints, new: "Values") -> "Values":
        """Return the values after records came and went, without cleaning the others again.

        :param position: Per current record, its position in this column, or -1 for the next record of ``new``.
        """
        order, texts = np.arange(len(self.texts), dtype=np.int32), concatenated([self.texts, new.texts])
        place, known = Lexicon(as_bytes(self.texts), order).places(as_bytes(new.texts))
        value, appended = np.append(self.value, np.int32(0))[position], np.arange(len(self.texts), len(texts))
        value[position < 0] = np.where(known, place, appended)[new.value]
        used, rank = (
            np.bincount(np.append(value, 0), minlength=len(texts)) > 0,
            np.empty(len(texts), np.int32),
        )
        order = np.insert(order, place, appended)
        order = order[used[order]]
        rank[order] = np.arange(len(order))
        return Values(gathered(texts, order), rank.take(value))


def values_of(column: pa.ChunkedArray, clean: Callable[[pa.Array], pa.Array]) -> Values:
    """Encode a column. ``clean`` is given the distinct cells, and those of a large column in several calls."""
    value, counted = np.empty(len(column), np.int32), 1

    def parts() -> Iterator[pa.Array]:
        nonlocal counted
        yield pa.array([""], pa.large_string())
        for rows in blocks(len(column), column.nbytes):
            cells = column[rows].combine_chunks().dictionary_encode()
            value[rows] = counted + cells.indices.to_numpy()
            counted += len(cells.dictionary)
            yield from _cleaned(cells.dictionary, clean)

    return _encoded(concatenated(parts()), value)


def _cleaned(cells: pa.Array, clean: Callable[[pa.Array], pa.Array]) -> Iterator[pa.Array]:
    return threaded(
        # Each part is a copy, since some of Arrow's functions garble a slice.
        lambda span: clean(pa.concat_arrays([cells[span]])).cast(pa.large_string()),
        small_blocks(len(cells), cells.nbytes),
        cells.nbytes * _SECONDS_PER_BYTE,
    )


def _encoded(texts: pa.Array, value: Ints) -> Values:
    """Sort ``texts`` and drop their repeats, and renumber ``value`` to match."""
    texts, rank = gathered(texts, order := sort_order(texts)), np.empty(len(texts), np.int32)
    is_new = np.append(True, pc.not_equal(texts[1:], texts[:-1]))
    rank[order] = np.cumsum(is_new) - 1
    return Values(gathered(texts, np.flatnonzero(is_new)), rank.take(value))
