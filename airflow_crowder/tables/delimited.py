"""CSV files as people save them: any usual separator, a title above the header, empty rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from airflow_crowder.errors import InputError
from airflow_crowder.tables.text_table import TextTable, column_key

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
_ROWS_PER_CHUNK = 20_000
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def read_delimited(name: str, stream: TextIO, id_column: str) -> TextTable:
    text = stream.read()
    top = list(islice(_lines(text), _TITLE_LINES + 1))
    skipped, separator = _find_header(top, id_column)
    text = text[sum(map(len, top[:skipped])) :]
    return _read_tidy(name, text, separator, skipped) or _read_untidy(name, text, separator, skipped)


def _read_tidy(name: str, text: str, separator: str, skipped: int) -> TextTable | None:
    """With Arrow's parser, if it is sure to read the text as Python's does: one full row on each line."""
    content = pa.py_buffer(text.rstrip("\r\n").encode(errors="surrogatepass") + b"\n")
    between = re.escape(separator)
    cell = rf'(?:[^" {between}\r\n][^{between}\r\n]*|"(?:[^"\r\n]|"")*")?'
    tidy = rf"^(?:{cell}(?:{between}{cell})*\r?\n)*$"
    whole = pa.Array.from_buffers(
        pa.large_binary(), 1, [None, pa.array([0, len(content)]).buffers()[1], content]
    )
    if not pc.match_substring_regex(whole, tidy)[0].as_py():
        return None
    line, header = next(_rows(name, _lines(text), separator, 0), (0, []))
    if line != 1 or not header[-1].strip():
        return None
    names = list(map(str, range(len(header))))
    try:
        table = pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=1),
            pyarrow.csv.ParseOptions(separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    longest = max(pc.max(pc.binary_length(column)).as_py() or 0 for column in table.columns)
    if longest > csv.field_size_limit() or pc.index(table[0], header[0]).as_py() >= 0:
        return None
    return TextTable.of(name, header, table.columns, range(skipped + 2, skipped + 2 + len(table)), "line")


def _read_untidy(name: str, text: str, separator: str, skipped: int) -> TextTable:
    rows = _rows(name, _lines(text), separator, skipped)
    _, header = next(rows, (0, []))
    # Some writers end the header with a separator, and some end every row with one.
    width = max((i + 1 for i, title in enumerate(header) if title.strip()), default=0)
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(rows, _ROWS_PER_CHUNK)):
        kept = [(line, cells) for line, cells in batch if cells != header]
        for line, cells in kept:
            if len(cells) < width or "".join(cells[width:]).strip():
                raise InputError(
                    f"{name}, line {line}: {len(cells)} cells, but the header has {width}. "
                    f"Give every row a cell per column, and put quotes around text that holds {separator!r}."
                )
            numbers.append(line)
        for i, column in enumerate(chunks):
            column.append(pa.array([cells[i] for _, cells in kept], pa.string()))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return TextTable.of(name, header[:width], columns, numbers, "line")


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _rows(name: str, lines: Iterator[str], separator: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that has text, with the line on which it starts."""
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: cannot read this row ({error}). "
            'Look for a quote that is never closed; a quote inside quoted text is written "".'
        ) from None


def _find_header(lines: list[str], id_column: str) -> tuple[int, str]:
    """The header's line and separator: the first line that names the id column.

    Without such a line, the first with several cells is taken, and the missing column is reported against it.
    """
    widest = (0, 0, ",")
    for number, line in enumerate(lines):
        splits = {
            separator: [
                cell for cell in next(csv.reader([line[:100_000]], delimiter=separator)) if cell.strip()
            ]
            for separator in _SEPARATORS
        }
        for separator, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            if len(cells) >= widest[0] and column_key(id_column) in (
                column_key(c.strip(' "')) for c in cells
            ):
                return number, separator
        separator = max(splits, key=lambda separator: len(splits[separator]))
        if len(splits[separator]) > widest[0] < 2:
            widest = (len(splits[separator]), number, separator)
    return widest[1:]
