"""What a kind of column is shown in order to recognise a column, and what it answers."""

from collections.abc import Callable
from functools import cached_property
from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.headers import hints_in
from airflow_crowder.core.spool import cells_at
from airflow_crowder.text.cleaning import clean_all

_MAX_ROWS, _MAX_CELLS, _TYPICAL_CELLS = 30_000, 2000, 300


class Sample:
    """A sample of one column. A long column is first cut to a random subset of its rows."""

    def __init__(self, header: str, column: pa.ChunkedArray) -> None:
        self.header, self.table_rows = header, len(column)
        if len(column) > _MAX_ROWS:
            rows = np.random.default_rng(0).choice(len(column), _MAX_ROWS, False, shuffle=False)
            column = cells_at(column, rows)
        self._column, distinct = column, pc.unique(column).sort()
        self.rows, self.distinct = len(column), len(distinct)
        self.filled: int = pc.sum(pc.not_equal(column, "")).as_py()
        cells = distinct.take(np.unique(np.linspace(0, len(distinct) - 1, _MAX_CELLS).astype(int)))
        self.cells = [cell.strip() for cell in cells.filter(pc.not_equal(clean_all(cells), "")).to_pylist()]
        """Distinct cells as they were written, spread evenly over their order, without blanks and placeholders."""

    def mostly(self, test: Callable[[str], object], share: float = 0.8) -> bool:
        """Whether at least ``share`` of the cells pass ``test``."""
        tolerated = len(self.cells) - ceil(share * len(self.cells))
        misses = (True for cell in self.cells if not test(cell))
        return not any(islice(misses, tolerated, None))  # stops as soon as it fails

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the filled rows that pass ``test``. Slips count for less here than among ``cells``."""
        return sum(bool(test(cell)) for cell in self.typical) / len(self.typical)

    def is_called(self, hints: str) -> bool:
        """Whether the header has one of ``hints`` as whole words."""
        return any(hint.whole_words for hint in hints_in(self.header, hints))

    @cached_property
    def typical(self) -> list[str]:
        """Filled cells, each about as often as rows have it."""
        ordered = self._column.filter(pc.not_equal(self._column, "")).combine_chunks().sort()
        cells = ordered.take(np.linspace(0, len(ordered) - 1, _TYPICAL_CELLS).astype(int))
        known = cells.filter(pc.not_equal(clean_all(cells), "")).to_pylist()
        return [cell.strip() for cell in known] or self.cells

    @property
    def is_unique(self) -> bool:
        """Whether no two rows share a value, among enough rows to tell."""
        return self.distinct - (self.filled < self.rows) == self.filled >= 20


class Part(NamedTuple):
    """One of the columns over which a value may be split. A kind lists them in order, as its ``parts``.

    The kind is then given their cells joined by spaces, blank ones too. A third part may be absent.
    """

    headers: str  # as ``Field.headers``
    fits: Callable[[Sample, bool], bool]  # takes the arguments of ``Field.recognise``


class Guess(NamedTuple):
    """A kind's claim to a column."""

    reason: str  # what the column holds, as ``crowder init`` tells the user
    useful: bool = True  # whether to compare the column if the job does not name it
