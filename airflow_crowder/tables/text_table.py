"""A user's table as text, which remembers where each row came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.errors import InputError, suggest
from airflow_crowder.core.spool import filtered

MAX_COLUMNS = 2000
MAX_CELL_CHARACTERS = 131_072  # also the limit of Python's CSV reader
TITLE_ROWS = 20


def require_few_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name}, header: {count:,} columns, but at most {MAX_COLUMNS:,} are read. "
            "Keep those that tell records apart."
        )


def _has_text(column: pa.Array) -> Flags:
    return np.asarray(pc.and_not(pc.not_equal(column, ""), pc.utf8_is_space(column)))


def _first_too_long(column: pa.Array) -> int:
    """Return the first row with too many characters, or -1. Bytes are counted first, which is quicker."""
    if (pc.max(pc.binary_length(column)).as_py() or 0) <= MAX_CELL_CHARACTERS:
        return -1
    return pc.index(pc.greater(pc.utf8_length(column), MAX_CELL_CHARACTERS), True).as_py()


def column_key(name: str) -> str:
    """Reduce a column's name, so that letter case, spacing and underscores make no difference."""
    return " ".join(name.replace("_", " ").casefold().split())


def free_name(name: str, taken: set[str]) -> str:
    """Prefix an input column's name until its key is not among those ``taken``, to which it is then added."""
    while column_key(name) in taken:
        name = f"input_{name}"
    taken.add(column_key(name))
    return name


@dataclass(frozen=True)
class TextTable:
    """A table of strings, without nulls. Row ``i`` came from line or row (``unit``) ``numbers[i]`` of ``name``."""

    name: str
    table: pa.Table
    numbers: Ints
    unit: str = "row"
    types: pa.Schema | None = None  # of a file that has its own
    filled: Flags | None = None  # per row that the reader found, whether it is here; None if all are

    @classmethod
    def of(
        cls, name: str, header: Sequence[str], columns: Iterable[pa.Array], numbers: Ints, unit: str
    ) -> "TextTable":
        """Tidy what a reader found: name the unnamed columns, and drop the empty rows."""
        require_few_columns(name, len(header))
        named: dict[str, tuple[str, pa.Array]] = {}
        filled = np.zeros(len(numbers), bool)
        for number, (title, column) in enumerate(zip(header, columns, strict=True), start=1):
            column = column.cast(pa.string()).fill_null("")
            # Once every row is known to have text, only an unnamed column needs a look.
            has_text = filled if title.strip() and filled.all() else _has_text(column)
            if not title.strip() and not has_text.any():
                continue
            title = title.strip() or f"column {number}"
            if (row := _first_too_long(column)) >= 0:
                raise InputError(
                    f"{name}, {unit} {numbers[row]}: {title!r} has over {MAX_CELL_CHARACTERS:,} characters. "
                    "Shorten it, or remove the column."
                )
            if column_key(title) in named:
                raise InputError(f"{name}, header: the column {title!r} appears twice. Rename or remove one.")
            named[column_key(title)] = title, column
            filled |= has_text
        if not filled.any():
            return cls(
                name, pa.table(dict(named.values())).slice(0, 0), np.empty(0, int), unit, filled=filled
            )
        table = pa.table(dict(named.values()))
        if filled.all():
            return cls(name, table, numbers, unit)
        return cls(name, filtered(table, filled), numbers[filled], unit, filled=filled)

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[row]}"

    def spelling(self, column: str) -> str | None:
        """Give this table's name for a column, or ``None`` if it has no such column."""
        return next(
            (name for name in self.table.column_names if column_key(name) == column_key(column)), None
        )

    def find(self, column: str, wanted_by: str) -> str:
        """Give this table's name for a column that must exist."""
        if name := self.spelling(column):
            return name
        hint = suggest(column, self.table.column_names)
        raise InputError(
            f"{self.name}, header: there is no column {column!r}, which {wanted_by} names. {hint}"
        )

    def optional(self, column: str) -> pa.Array:
        """Return a column without the spaces around its values, or blanks if it is missing."""
        name = self.spelling(column)
        return pc.utf8_trim_whitespace(self.table[name]) if name else pa.repeat("", self.table.num_rows)

    def required(self, column: str, wanted_by: str) -> pa.ChunkedArray:
        """Return a column that must exist and be filled, without the spaces around its values."""
        name = self.find(column, wanted_by)
        values = pc.utf8_trim_whitespace(self.table[name])
        if (row := pc.index(values, "").as_py()) >= 0:
            raise InputError(f"{self.place(row)}: {name!r} is empty. Fill it in, or remove the row.")
        return values
