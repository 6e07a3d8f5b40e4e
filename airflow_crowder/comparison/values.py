"""A column's cleaned cells, encoded by a sorted dictionary."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Ints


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
        value, texts = np.append(self.value, np.int32(0))[position], pa.concat_arrays([self.texts, new.texts])
        value[position < 0] = len(self.texts) + new.value
        used = np.zeros(len(texts), bool)
        used[0] = used[value] = True
        return _encoded(texts.filter(used), (np.cumsum(used) - 1)[value])


def values_of(column: pa.ChunkedArray, clean: Callable[[pa.Array], pa.Array]) -> Values:
    """Encode a column. ``clean`` is given each distinct cell once."""
    cells = column.combine_chunks().dictionary_encode()
    texts = pa.concat_arrays(
        [pa.array([""], pa.large_string()), clean(cells.dictionary).cast(pa.large_string())]
    )
    return _encoded(texts, cells.indices.to_numpy() + 1)


def _encoded(texts: pa.Array, value: Ints) -> Values:
    """Sort ``texts`` and drop their repeats, and renumber ``value`` to match."""
    rank = pc.rank(texts, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    holder = np.empty(rank.max() + 1, np.int32)
    holder[rank] = np.arange(len(texts))
    return Values(texts.take(holder), rank[value])
