"""CSV files as people save them: any usual separator, a title above the header, empty rows."""

import csv
from codecs import BOM_UTF8
from collections.abc import Iterator
from io import StringIO
from itertools import chain, count, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.spool import spooled
from airflow_crowder.core.threads import one_behind
from airflow_crowder.tables.text_table import TITLE_ROWS, TextTable, column_key, require_few_columns

_SEPARATORS = ",;\t|"
_BLOCK_CHARACTERS, _ROWS_PER_CHUNK = 8 * 2**20, 2000


def read_delimited(name: str, stream: TextIO, id_column: str) -> TextTable:
    """Read a CSV file. ``name`` is for messages, and ``id_column`` helps to find the header."""
    top = list(islice(stream, TITLE_ROWS + 1))
    skipped, separator = _find_header(top, id_column)
    unread, lines_read = iter(top[skipped:]), count(skipped + 1)
    lines = (line for line, _ in zip(chain(unread, stream), lines_read, strict=False))
    header = next((cells for _, cells in _rows(name, lines, separator, skipped) if cells), [])
    # Some writers end the header with a separator, and some end every row with one.
    width = max((i + 1 for i, title in enumerate(header) if title.strip()), default=0)
    require_few_columns(name, width)
    numbers: list[Ints] = [np.empty(0, int)]

    def parts() -> Iterator[pa.Table]:
        yield _table([], width)
        line, blocks = next(lines_read), _blocks("".join(unread), stream)
        tried = one_behind(lambda block: _read_tidy(block.encode(), separator, header), blocks)
        for block, table in tried:
            if table and width == len(header):
                numbers.append(np.arange(line, line := line + len(table)))
                yield table
                continue
            rest = chain.from_iterable(
                StringIO(text, newline="") for text, _ in chain([(block, None)], tried)
            )
            rows = (row for row in _rows(name, rest, separator, line - 1) if row[1] != header)
            while batch := list(islice(rows, _ROWS_PER_CHUNK)):
                numbers.append(np.array([line for line, _ in batch]))
                yield _table([_cells(name, *row, width, separator) for row in batch], width)

    columns = spooled(parts()).columns
    return TextTable.of(name, header[:width], columns, np.concatenate(numbers), "line")


def _blocks(text: str, stream: TextIO) -> Iterator[str]:
    """Yield ``text`` and the stream as runs of whole lines. Blank lines at the end are no rows."""
    while more := stream.read(_BLOCK_CHARACTERS) + stream.readline():
        if len(text) >= _BLOCK_CHARACTERS and more.strip("\r\n"):
            yield text
            text = ""
        text += more
    if text := text.rstrip("\r\n"):
        yield text + "\n"


def _cells(name: str, line: int, cells: list[str], width: int, separator: str) -> list[str]:
    if cells and (len(cells) < width or "".join(cells[width:]).strip()):
        raise InputError(
            f"{name}, line {line}: {len(cells)} cells, but the header has {width}. "
            f"Give every row a cell per column, and put quotes around text that holds {separator!r}."
        )
    return cells or [""] * width


def _table(rows: list[list[str]], width: int) -> pa.Table:
    return pa.table({str(i): pa.array([cells[i] for cells in rows], pa.string()) for i in range(width)})


def _read_tidy(content: bytes, separator: str, header: list[str]) -> pa.Table | None:
    """Read rows with Arrow's faster parser, or return ``None`` if it might not read them as ours would."""
    # Ours drops the spaces before a cell, but not those within its quotes.
    quoted = b'"' in content
    trim = not quoted or all(f'{before}" '.encode() not in b"\n" + content for before in (separator, "\n"))
    cell = rf'(?:{" *" * trim}(?:[^" {separator}\r\n][^{separator}\r\n]*)?|"(?:[^"\r\n]|"")*")'
    row = f"{cell}(?:[{separator}]{cell})*"
    lines = rf"^{row}(?:\r?\n{row})*$"
    if quoted and not pc.match_substring_regex(pa.scalar(content, pa.large_binary()), lines).as_py():
        return None
    names = list(map(str, range(len(header))))
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if trim:
        table = pa.table(list(map(_without_leading_spaces, table.columns)), names)
    longest = max(pc.max(pc.binary_length(column)).as_py() or 0 for column in table.columns)
    repeats_header = pc.index(table[0], header[0]).as_py() >= 0
    # Arrow would drop a byte order mark, which here belongs to a cell.
    return (
        None if longest > csv.field_size_limit() or repeats_header or content.startswith(BOM_UTF8) else table
    )


def _without_leading_spaces(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.ascii_ltrim(column, " ") if pc.any(pc.starts_with(column, " ")).as_py() else column


def _rows(name: str, lines: Iterator[str], separator: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the line on which it starts. One without text has no cells."""
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells if "".join(cells).strip() else []
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: cannot read this row ({error}). "
            'Look for a quote that is never closed; a quote inside quoted text is written "".'
        ) from None


def _find_header(lines: list[str], id_column: str) -> tuple[int, str]:
    """Return the header's line and separator. It is the first line that names the id column.

    Without such a line, the first with several cells is taken, and the missing column is reported against it.
    """
    widest = (0, 0, ",")
    for number, line in enumerate(lines):
        rows = {sep: next(csv.reader([line[:100_000]], delimiter=sep)) for sep in _SEPARATORS}
        splits = {separator: [cell for cell in row if cell.strip()] for separator, row in rows.items()}
        for separator, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            if len(cells) >= widest[0] and column_key(id_column) in (
                column_key(c.strip(' "')) for c in cells
            ):
                return number, separator
        # By all its cells, since a title fills only the first and may hold another separator.
        separator = max(rows, key=lambda separator: len(rows[separator]))
        if len(splits[separator]) > widest[0] < 2:
            widest = (len(splits[separator]), number, separator)
    return widest[1:]
