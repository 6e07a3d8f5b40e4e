"""A snapshot's records. Their text is read only where it is needed, since a stream's can be large."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.records import Records, stacked
from airflow_crowder.store.snapshots import Snapshot, Snapshots


class StoredRecords(Records):
    """The records in a snapshot.

    :param stage: ``""`` for the loaded records, or ``"published_"``.
    :param files: How many of a stream's stored files to take, if not all.
    """

    def __init__(
        self, snapshots: Snapshots, snapshot: Snapshot, stage: str = "", files: int | None = None
    ) -> None:
        self._snapshots, self._snapshot = snapshots, snapshot
        self._files = snapshot.parts[f"{stage}text"][:files]
        indices = [snapshots.read_file(snapshot, name) for name in snapshot.parts[f"{stage}index"][:files]]
        self.index = pa.concat_tables(indices)
        self._starts = np.cumsum([0, *map(len, indices)])

    @cached_property
    def text(self) -> pa.Table:
        return stacked([self._snapshots.read_file(self._snapshot, name) for name in self._files])

    @property
    def with_text(self) -> int:
        return len(self)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns. The last file has them all."""
        return self._snapshots.read_rows(self._snapshot, self._files[-1], np.empty(0, int)).column_names

    def table_at(self, positions: Ints, fields: Sequence[str]) -> pa.Table:
        wanted, place = np.unique(np.asarray(positions, int), return_inverse=True)
        bounds = np.searchsorted(wanted, self._starts)
        found = [pa.table({name: pa.array([], pa.string()) for name in fields})]
        for file in np.flatnonzero(np.diff(bounds)):
            rows = wanted[bounds[file] : bounds[file + 1]] - self._starts[file]
            found.append(self._snapshots.read_rows(self._snapshot, self._files[file], rows))
        return stacked(found).select(list(fields)).take(place)
