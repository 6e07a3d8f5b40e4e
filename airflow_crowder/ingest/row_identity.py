"""Recognising a table's rows by their content, where ids are missing or are only row numbers."""

from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.records import Records, positions_of
from airflow_crowder.tables.row_hashes import row_hashes
from airflow_crowder.text.fingerprints import gist

# With fewer columns, an edit cannot be told from another record.
_COLUMNS_TO_TELL_AN_EDIT = 3


def are_row_numbers(cells: pa.ChunkedArray, rows: Ints) -> bool:
    """Tell whether the cells count the ``rows``, from whichever number."""
    if len(cells) < 2 or not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return False
    if pc.max(pc.binary_length(cells)).as_py() > 18:  # too long for 64 bits
        return False
    return not np.ptp(cells.cast(pa.int64()).to_numpy() - rows)


def content_columns(records: Records) -> list[str]:
    """List the columns that belong to one source's records: not those that it lacks, or that count its rows."""
    rows, text = records.index["row"].to_numpy(), records.text
    filled = [name for name in records.columns if pc.max(pc.binary_length(text[name])).as_py()]
    return [name for name in filled if not are_row_numbers(text[name], rows)] or records.columns


def gist_hashes(text: pa.Table) -> Ints:
    """Hash each row, so that the hash survives a spreadsheet program's saving it."""
    columns = [column.combine_chunks().dictionary_encode() for column in text.columns]
    gists = [
        pa.array(map(gist, cells.dictionary.to_pylist()), pa.string()).take(cells.indices)
        for cells in columns
    ]
    return row_hashes(pa.table(gists, text.column_names))


class RowMatcher:
    """Finds the rows of a new input among older ones, in steps from the surest to the least sure.

    :param old: The older rows. Those without text are known by their hashes alone.
    :param in_place: For each new row, the old one that stood in its place, or -1. It wins among equal rows.
    """

    def __init__(self, old: Records, new: Records, in_place: Ints) -> None:
        self._old, self._new, self._in_place = old, new, in_place
        self.was_saved_again = False
        self.found = np.full(len(new), -1)
        """For each new row, its position in ``old``, or -1."""

    def match_unchanged(self) -> None:
        """Match the rows that are as they were, or as a spreadsheet program has saved them."""
        old, new = self._old, self._new
        self._match(
            np.arange(len(old)),
            np.arange(len(new)),
            old.index["hash"].to_numpy(),
            new.index["hash"].to_numpy(),
        )
        theirs, ours = self._unmatched()
        if len(theirs) and len(ours) and self._columns:
            old_text, new_text = old.table_at(theirs, self._columns), new.table_at(ours, self._columns)
            self._match(theirs, ours, gist_hashes(old_text), gist_hashes(new_text))
            self.was_saved_again = 2 * (self.found[ours] >= 0).sum() > len(new)

    def match_edited(self, allowed: Flags) -> None:
        """Match the ``allowed`` new rows that differ from an old one in one cell, and from all others in more."""
        if not all(map(len, self._unmatched())) or len(self._columns) < _COLUMNS_TO_TELL_AN_EDIT:
            return
        hashed = gist_hashes if self.was_saved_again else row_hashes

        def cells(records: Records, name: str) -> Ints:
            return hashed(records.text.select([name])) * row_hashes(pa.table({"": [name]}))

        old_sum, new_sum = (
            reduce(np.add, (cells(side, name) for name in self._columns)) for side in (self._old, self._new)
        )
        for name in self._columns:
            old_rest, new_rest = old_sum - cells(self._old, name), new_sum - cells(self._new, name)
            theirs, ours = self._unmatched()
            theirs, ours = _alone(old_rest, theirs), _alone(new_rest, ours[allowed[ours]])
            self._match(theirs, ours, old_rest[theirs], new_rest[ours])

    @cached_property
    def _columns(self) -> list[str]:
        return [name for name in content_columns(self._new) if name in self._old.columns]

    def _unmatched(self) -> tuple[Ints, Ints]:
        """Return the old rows with text, and the new rows, that have no match yet."""
        return np.flatnonzero(~is_among(np.arange(self._old.with_text), self.found)), np.flatnonzero(
            self.found < 0
        )

    def _match(self, theirs: Ints, ours: Ints, old_keys: Ints, new_keys: Ints) -> None:
        if len(theirs):
            at = positions_of(self._in_place[ours] + 1, theirs + 1)
            at[new_keys != old_keys[at]] = -1
            free = np.flatnonzero(~is_among(np.arange(len(theirs)), at))
            at[at < 0] = np.append(free, -1)[_in_order(old_keys[free], new_keys[at < 0])]
            self.found[ours] = np.append(theirs, -1)[at]


def is_among(positions: Ints, others: Ints) -> Flags:
    return np.isin(positions, others, kind="table")


def _alone(keys: Ints, rows: Ints) -> Ints:
    """Pick the ``rows`` whose key no other row has."""
    rivals = np.sort(keys)
    return rows[np.searchsorted(rivals, keys[rows], "right") - np.searchsorted(rivals, keys[rows]) == 1]


def _in_order(old: Ints, new: Ints) -> Ints:
    """Pair the n-th occurrence of each new key with its n-th among the old, or with -1."""
    old_order, new_order = np.argsort(old, kind="stable"), np.argsort(new, kind="stable")
    old, new, found = old[old_order], new[new_order], np.empty(len(new), int)
    at = np.searchsorted(old, new) + np.arange(len(new)) - np.searchsorted(new, new)
    found[new_order] = np.append(old_order, -1)[np.where(at < np.searchsorted(old, new, "right"), at, -1)]
    return found
