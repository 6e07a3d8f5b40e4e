"""The records of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.model.arrays import Ints


class RecordId(NamedTuple):
    """A record as the user knows it. ``source`` is empty unless the job lists named sources."""

    source: str
    id: str

    def __str__(self) -> str:
        return f"{self.source}:{self.id}" if self.source else self.id


@dataclass(frozen=True, eq=False)
class Records:
    """Text records. Every array elsewhere refers to a record by its position here.

    ``index`` has the columns ``source`` and ``id`` (a ``RecordId``), ``origin`` (the source that the row
    came from, by name or by the job's source column), ``row`` (its place in the input), ``hash`` (of its
    text) and ``key`` (an integer that is never reused). ``text`` has the user's other columns.
    """

    index: pa.Table
    text: pa.Table

    def __len__(self) -> int:
        return self.index.num_rows

    @cached_property
    def keys(self) -> Ints:
        return self.index["key"].to_numpy()

    @cached_property
    def ids(self) -> list[RecordId]:
        return list(map(RecordId, self.index["source"].to_pylist(), self.index["id"].to_pylist()))

    def locate(self, ids: Sequence[RecordId]) -> Ints:
        """The position of each id, or -1 where there is no such record."""
        wanted = pa.array([f"{source}\0{id}" for source, id in ids], pa.string())
        found = pc.index_in(wanted, value_set=qualified_ids(self.index))
        return found.fill_null(-1).to_numpy()

    def unchanged_since(self, earlier: "Records") -> Ints:
        """Each record's position among ``earlier``, or -1 if it is new or reads differently."""
        at = np.searchsorted(earlier.keys, self.keys).clip(max=len(earlier) - 1)
        same = earlier.keys[at] == self.keys
        for column in ("hash", "origin"):
            same &= pc.equal(earlier.index[column].take(at), self.index[column]).to_numpy()
        return np.where(same, at, -1)

    def ids_at(self, positions: Ints) -> list[RecordId]:
        return [RecordId(**row) for row in self.index.select(["source", "id"]).take(positions).to_pylist()]

    def text_at(self, positions: Ints, fields: Sequence[str]) -> list[dict[str, str]]:
        return self.text.select(list(fields)).take(positions).to_pylist()


def qualified_ids(index: pa.Table) -> pa.Array:
    """Source and id as one string per row, for look-ups."""
    return pc.binary_join_element_wise(index["source"], index["id"], "\0").combine_chunks()


def content_hashes(text: pa.Table) -> pa.Array:
    rows = pc.binary_join_element_wise(*text.columns, "\0").cast(pa.binary())
    digests = [blake2b(row, digest_size=8).digest() for row in rows.to_pylist()]
    return pa.array(digests, pa.binary(8))
