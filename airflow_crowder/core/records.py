"""The records of a job."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.spool import filtered, picked


class RecordId(NamedTuple):
    """A record as the user knows it. ``source`` is empty unless the job lists named sources."""

    source: str
    id: str

    @classmethod
    def parse(cls, name: str, *, named_sources: bool) -> "RecordId":
        """Read a record's name: its id, or ``source:id`` where sources are named."""
        source, _, id = name.strip().partition(":") if named_sources else ("", "", name.strip())
        return cls(source, id)

    def __str__(self) -> str:
        return f"{self.source}:{self.id}" if self.source else self.id


class Records:
    """A table of records as text. Every array elsewhere refers to a record by its position here.

    ``index`` has the columns ``source`` and ``id`` (a ``RecordId``), ``origin`` (the source that the row
    came from, by name or by the job's source column), ``row`` (its place in the input), ``hash`` (of its
    text) and ``key`` (an integer that is never reused). ``text`` has the user's other columns.
    """

    def __init__(self, index: pa.Table, text: pa.Table) -> None:
        self.index = index
        self._text = text

    def __len__(self) -> int:
        return self.index.num_rows

    @property
    def text(self) -> pa.Table:
        return self._text

    @property
    def with_text(self) -> int:
        """How many records have their text. They come first."""
        return len(self.text)

    @property
    def columns(self) -> list[str]:
        return self.text.column_names

    @property
    def has_named_sources(self) -> bool:
        return bool(self.index["source"][0].as_py())

    @cached_property
    def keys(self) -> Ints:
        return self.index["key"].to_numpy()

    @cached_property
    def ids(self) -> list[RecordId]:
        return list(map(RecordId, self.index["source"].to_pylist(), self.index["id"].to_pylist()))

    def locate(self, ids: Sequence[RecordId]) -> Ints:
        """Return the position of each id, or -1 where there is no such record."""
        return self.locate_rows(id_table(ids))

    def locate_rows(self, wanted: pa.Table) -> Ints:
        """Do as ``locate`` does, for a table with the columns ``source`` and ``id``."""
        if not len(wanted):
            return np.empty(0, np.int64)
        near, ours = np.arange(len(self)), self.index.select(["source", "id"])
        if 4 * len(wanted) < len(self):  # spares a hash table of all ids
            near = np.flatnonzero(pc.is_in(ours["id"], value_set=wanted["id"].combine_chunks()))
            ours = ours.take(near)
        return np.append(near, -1)[
            pc.index_in(qualified_ids(wanted), value_set=qualified_ids(ours)).fill_null(-1)
        ]

    def locate_in_place(self, wanted: pa.Table) -> Ints:
        """Do as ``locate_rows`` does, for records of which most have the ``row`` that they have here."""
        if not len(self):
            return np.full(len(wanted), -1)
        at = positions_of(wanted["row"].to_numpy(), self.index["row"].to_numpy())
        for name in ("source", "id"):
            at[~pc.equal(self.index[name].take(at.clip(0)), wanted[name]).to_numpy()] = -1
        at[at < 0] = self.locate_rows(wanted.filter(at < 0))
        return at

    def among(self, ids: Collection[RecordId]) -> Flags:
        """Flag the records that have one of the ids."""
        if not ids:
            return np.zeros(len(self), bool)
        return np.asarray(pc.is_in(qualified_ids(self.index), qualified_ids(id_table(ids))))

    def unchanged_since(self, earlier: "Records") -> Ints:
        """Return each record's position among ``earlier``, or -1 if it is new or reads differently."""
        at = positions_of(self.keys, earlier.keys)
        for column in ("hash", "origin"):
            at[~pc.equal(earlier.index[column].take(at.clip(0)), self.index[column]).to_numpy()] = -1
        return at

    def filter(self, kept: Flags) -> "Records":
        return self if kept.all() else Records(self.index.filter(kept), filtered(self.text, kept))

    def ids_at(self, positions: Ints) -> list[RecordId]:
        return [
            RecordId(**row)
            for row in self.index.select(["source", "id"]).take(np.asarray(positions, int)).to_pylist()
        ]

    def table_at(self, positions: Ints, fields: Sequence[str]) -> pa.Table:
        return picked(self.text.select(list(fields)), positions)

    def text_at(self, positions: Ints, fields: Sequence[str]) -> list[dict[str, str]]:
        return self.table_at(positions, fields).to_pylist()


def positions_of(keys: Ints, among: Ints) -> Ints:
    """Return where each key stands ``among`` others, or -1. Keys are small, so no sorting is needed."""
    at = np.full(max(keys.max(initial=0), among.max(initial=0)) + 1, -1)
    at[among] = np.arange(len(among))
    return at[keys]


def id_table(ids: Collection[RecordId]) -> pa.Table:
    """Put ids into a table with the columns ``source`` and ``id``."""
    return pa.table(
        {name: pa.array([getattr(one, name) for one in ids], pa.string()) for name in RecordId._fields}
    )


def with_ids(index: pa.Table, ids: pa.Array) -> pa.Table:
    return index.set_column(index.column_names.index("id"), "id", ids)


def qualified_ids(index: pa.Table) -> pa.Array:
    """Join source and id into one string per row, for look-ups."""
    return pc.binary_join_element_wise(index["source"], index["id"], "\0").combine_chunks()


def stacked(texts: Sequence[pa.Table]) -> pa.Table:
    """Stack tables of text, with blanks where one lacks a column."""
    text = pa.concat_tables(texts, promote_options="default")
    return pa.table({name: text[name].fill_null("") for name in text.column_names})
