"""Excel workbooks, read as the text that they show and written with text that stays text."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import chain
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as BadCompression

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell

from airflow_crowder.core.errors import InputError
from airflow_crowder.tables.cells import cell_text
from airflow_crowder.tables.text_table import TITLE_ROWS, TextTable, column_key, require_few_columns

MAX_UNPACKED_BYTES = 2 * 10**9
# Excel's own limits.
_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
# The format writes a character that XML cannot hold as _xHHHH_, and the underscore of such a text too.
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Row = tuple[int, list[str]]


def read_workbook(name: str, content: bytes, id_column: str) -> TextTable:
    """Read the one visible sheet that names the id column, or else the first with any text."""
    try:
        if sum(part.file_size for part in ZipFile(BytesIO(content)).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{name}: this workbook unpacks to over 2 GB. Save the table as CSV or Parquet.")
        title, header = _find_table(name, content, id_column)
        place = f"{name}, sheet {title!r}"
        require_few_columns(place, len(header[1]))
        rows = [row for row in _rows(place, content, title) if row[0] > header[0] and row[1] != header[1]]
    except (BadZipFile, BadCompression, OSError, LookupError, SyntaxError, TypeError, ValueError):
        raise InputError(
            f"{name}: this is no .xlsx workbook, or it is damaged or has a password. Save it again without one."
        ) from None
    width = max(len(cells) for _, cells in [header, *rows])
    titles = header[1] + [""] * (width - len(header[1]))
    columns = (
        pa.array([cells[i] if i < len(cells) else "" for _, cells in rows], pa.string()) for i in range(width)
    )
    return TextTable.of(place, titles, columns, np.array([number for number, _ in rows]), "row")


def _find_table(name: str, content: bytes, id_column: str) -> tuple[str, Row]:
    named: list[tuple[str, Row]] = []
    others: list[tuple[str, Row]] = []
    for sheet in load_workbook(BytesIO(content), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        top = [(number, _texts(cells)) for number, cells in _numbered(sheet, TITLE_ROWS + 1)]
        top = [row for row in top if row[1]]
        # A note such as "Sorted by | id" above the header is narrower than the header.
        if headers := [row for row in top if column_key(id_column) in map(column_key, row[1])]:
            named.append((sheet.title, max(headers, key=_filled)))
        elif top:
            others.append((sheet.title, max(top, key=_filled)))
    if len(named) > 1:
        raise InputError(
            f"{name}: the sheets {named[0][0]!r} and {named[1][0]!r} both have a column {id_column!r}. "
            "Hide or remove all but the one to read."
        )
    return (named or others or [("", (0, []))])[0]


def _filled(row: Row) -> int:
    return sum(bool(text.strip()) for text in row[1])


def _rows(place: str, content: bytes, title: str) -> Iterator[Row]:
    """Yield a sheet's rows. openpyxl gives formulas or their results, so a sheet with formulas is read twice."""

    def read(results: bool) -> Iterator[tuple[int, Any]]:
        return _numbered(load_workbook(BytesIO(content), read_only=True, data_only=results)[title])

    results = None
    for number, cells in read(False) if title else ():
        if formulas := [i for i, cell in enumerate(cells) if cell.data_type == "f"]:
            results = results or read(True)
            cells = next(row for at, row in results if at == number)
            for cell in (cells[i] for i in formulas):
                if cell.value is None and cell.data_type == "n":
                    raise InputError(
                        f"{place}, cell {cell.coordinate}: this formula has no saved result. "
                        "Open the workbook in a spreadsheet program, and save it."
                    )
        if texts := _texts(cells):
            yield number, texts


def _numbered(sheet: Any, last: int | None = None) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    return enumerate(sheet.iter_rows(max_row=last), start=1)


def _texts(cells: Any) -> list[str]:
    """Return a row's cells as text, without the empty ones at its end."""
    texts = ["" if cell.value is None else _shown(cell) for cell in cells]
    while texts and not texts[-1].strip():
        texts.pop()
    return texts


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.15g}"  # Excel shows no more digits
    text = cell_text(value) or ""
    # The number 7 under the format 000 is how a sheet holds the code 007.
    return (
        text.zfill(len(cell.number_format)) if text.isdigit() and not cell.number_format.strip("0") else text
    )


def workbook_of(name: str, table: pa.Table) -> bytes:
    """Return a table as the bytes of an .xlsx file. ``name`` is for messages."""
    _require_room(name, table)
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not value:
            return None
        text = WriteOnlyCell(sheet, _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        # Or "=1+1" would be a formula, now or once someone edits the cell.
        text.data_type, text.quotePrefix = "s", True
        return text

    batches = (zip(*batch.to_pydict().values(), strict=True) for batch in table.to_batches(10_000))
    for row in chain([table.column_names], chain.from_iterable(batches)):
        sheet.append([cell(value) for value in row])
    book.save(saved := BytesIO())
    return saved.getvalue()


def _require_room(name: str, table: pa.Table) -> None:
    instead = "Write CSV or Parquet instead."
    if len(table) >= _SHEET_ROWS:
        raise InputError(f"{name}: a sheet holds {_SHEET_ROWS - 1:,} rows, not {len(table):,}. {instead}")
    for title, column in zip(table.column_names, table.columns, strict=True):
        if column.type == pa.string() and (pc.max(pc.utf8_length(column)).as_py() or 0) > _CELL_CHARACTERS:
            raise InputError(
                f"{name}: a cell holds {_CELL_CHARACTERS:,} characters, and {title!r} has more. {instead}"
            )
