"""A user's table as text, which remembers where each row came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.errors import InputError, suggest
from airflow_crowder.model.arrays import Ints

MAX_COLUMNS = 2000
MAX_CELL_CHARACTERS = 131_072  # also the limit of Python's CSV reader
TITLE_ROWS = 20


def require_few_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name}, header: {count:,} columns, but at most {MAX_COLUMNS:,} are read. "
            "Keep those that tell records apart."
        )


def column_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or underscores."""
    return " ".join(name.replace("_", " ").casefold().split())


@dataclass(frozen=True)
class TextTable:
    """``table`` has string columns and no nulls. Its row ``i`` is at ``unit`` number ``numbers[i]``."""

    name: str
    table: pa.Table
    numbers: Ints
    unit: str = "row"

    @classmethod
    def of(
        cls, name: str, header: Sequence[str], columns: Iterable[pa.Array], numbers: Sequence[int], unit: str
    ) -> "TextTable":
        """Tidy what a reader found: name the unnamed columns, and drop the empty rows."""
        require_few_columns(name, len(header))
        named: dict[str, tuple[str, pa.Array]] = {}
        filled = np.zeros(len(numbers), bool)
        for number, (title, column) in enumerate(zip(header, columns, strict=True), start=1):
            column = column.cast(pa.string()).fill_null("")
            has_text = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
            if not title.strip() and not has_text.any():
                continue
            title = title.strip() or f"column {number}"
            if (row := pc.index(pc.greater(pc.utf8_length(column), MAX_CELL_CHARACTERS), True).as_py()) >= 0:
                raise InputError(
                    f"{name}, {unit} {numbers[row]}: {title!r} has over {MAX_CELL_CHARACTERS:,} characters. "
                    "Shorten it, or remove the column."
                )
            if column_key(title) in named:
                raise InputError(f"{name}, header: the column {title!r} appears twice. Rename or remove one.")
            named[column_key(title)] = title, column
            filled |= has_text
        if not filled.any():
            return cls(name, pa.table(dict(named.values())).slice(0, 0), np.empty(0, int), unit)
        return cls(name, pa.table(dict(named.values())).filter(filled), np.array(numbers)[filled], unit)

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.numbers[row]}"

    def find(self, column: str, wanted_by: str) -> str:
        """This table's spelling of a column that must exist."""
        for name in self.table.column_names:
            if column_key(name) == column_key(column):
                return name
        hint = suggest(column, self.table.column_names)
        raise InputError(
            f"{self.name}, header: there is no column {column!r}, which {wanted_by} names. {hint}"
        )

    def optional(self, column: str) -> pa.Array:
        """A column that may be missing, without spaces around its values."""
        for name in self.table.column_names:
            if column_key(name) == column_key(column):
                return pc.utf8_trim_whitespace(self.table[name])
        return pa.repeat("", self.table.num_rows)

    def required(self, column: str, wanted_by: str) -> pa.ChunkedArray:
        """A column that must exist and have a value in every row, without spaces around its values."""
        name = self.find(column, wanted_by)
        values = pc.utf8_trim_whitespace(self.table[name])
        if (row := pc.index(values, "").as_py()) >= 0:
            raise InputError(f"{self.place(row)}: {name!r} is empty. Fill it in, or remove the row.")
        return values
