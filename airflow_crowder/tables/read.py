"""Reading CSV, Excel, Parquet, JSON Lines and DataFrames as text."""

import json
from collections.abc import Iterator
from dataclasses import replace
from io import TextIOWrapper
from itertools import chain, islice
from typing import TYPE_CHECKING, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_crowder.core.errors import InputError
from airflow_crowder.core.spool import blocks, spooled
from airflow_crowder.tables.cells import cell_text
from airflow_crowder.tables.column_types import types_of
from airflow_crowder.tables.delimited import read_delimited
from airflow_crowder.tables.locations import File, expand
from airflow_crowder.tables.text_table import TextTable, require_few_columns
from airflow_crowder.tables.totals import without_total

if TYPE_CHECKING:
    import pandas as pd

MAX_UNPACKED_BYTES, _MOST_PACKED = 200 * 10**6, 100
_ROWS_AT_ONCE = 16_384
_MOST_SHARES = 1000  # a process can map only so many files, so the smallest stay in memory


def read_tables(
    location: "str | pd.DataFrame", *, id_column: str, encoding: str, setting: str, may_be_empty: bool = False
) -> list[TextTable]:
    """Read the tables that have rows at ``location``, which the job names under ``setting``."""
    if not isinstance(location, str):
        tables = [from_frame(location)]
    elif files := expand(location):
        found = (without_total(read_file(file, id_column, encoding), id_column) for file in files)
        tables = [_one_of(len(files), table) for table in found]
    else:
        raise InputError(f"{location}: there is no such file. Correct {setting}, or put the file there.")
    if not may_be_empty and not any(table.table.num_rows for table in tables):
        raise InputError(f"{tables[0].name}: there are no rows. Add rows below the header.")
    return [table for table in tables if table.table.num_rows]


def _one_of(files: int, found: TextTable) -> TextTable:
    """Map the table of one of several files, which together may be too large to hold."""
    table = found.table
    parts = (table[rows] for rows in blocks(len(table), table.nbytes))
    return replace(found, table=spooled(parts, min(files, _MOST_SHARES))) if files > 1 else found


def read_file(file: File, id_column: str, encoding: str) -> TextTable:
    """Read one file, in the format that its name says. ``id_column`` helps to find its header."""
    name = file.name.lower().removesuffix(".gz")
    if name.endswith((".xls", ".xlsb", ".ods", ".numbers", ".zip")):
        raise InputError(
            f"{file}: this format is not read. Save the table as CSV, .xlsx, Parquet or JSON Lines."
        )
    try:
        _require_no_bomb(file)
        if name.endswith((".parquet", ".pq")):
            with file.filesystem.open_input_file(file.path) as source:
                return _from_arrow(str(file), read_parquet(source))
        if name.endswith((".xlsx", ".xlsm")):
            from airflow_crowder.tables.workbook import read_workbook  # openpyxl is slow to import

            with file.filesystem.open_input_stream(file.path) as source:
                return read_workbook(str(file), source.read(), id_column)
        with TextIOWrapper(file.filesystem.open_input_stream(file.path), encoding, newline="") as stream:
            if name.endswith((".jsonl", ".ndjson", ".json")):
                return _read_json_lines(str(file), stream)
            return read_delimited(str(file), stream, id_column)
    except UnicodeError:
        raise InputError(
            f"{file}: this is not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or set `encoding` in "
            "the job (Excel on Windows saves cp1252, and its Unicode text is utf-16)."
        ) from None
    except (pa.ArrowInvalid, PermissionError) as error:
        raise InputError(f"{file}: cannot read it ({error}). Check the file, or write it again.") from None


def _require_no_bomb(file: File) -> None:
    """Refuse a packed file that would fill the memory. Arrow unpacks any with one of these endings."""
    if not file.name.endswith((".gz", ".bz2", ".zst", ".lz4")):
        return
    limit = left = max(MAX_UNPACKED_BYTES, _MOST_PACKED * file.info.size)
    with file.filesystem.open_input_stream(file.path) as stream:
        try:
            while left >= 0 and (size := stream.read_buffer(1 << 22).size):
                left -= size
        except OSError as error:
            raise InputError(
                f"{file}: cannot unpack it ({error}). Check the file, or write it again."
            ) from None
    if left < 0:
        raise InputError(
            f"{file}: it unpacks to over {limit // 10**6:,} MB, more than {_MOST_PACKED} times its size. "
            "If that is right, unpack it first."
        )


def read_parquet(source: pa.NativeFile) -> pa.Table:
    """Read a Parquet file, and map its table if that is large."""
    file = pq.ParquetFile(source, pre_buffer=False, buffer_size=2**20)
    parts = (pa.Table.from_batches([batch]) for batch in file.iter_batches(_ROWS_AT_ONCE))
    return spooled(chain([pa.Table.from_batches([], file.schema_arrow)], parts))


def _read_json_lines(name: str, stream: TextIO) -> TextTable:
    lines, numbers = ((n, line) for n, line in enumerate(stream, start=1) if line.strip()), list[int]()

    def parts() -> Iterator[pa.Table]:
        header: dict[str, None] = {}
        yield pa.table({})
        while batch := list(islice(lines, _ROWS_AT_ONCE)):
            numbers.extend(number for number, _ in batch)
            rows = [_json_row(name, *line) for line in batch]
            header |= dict.fromkeys(key for row in rows for key in row)
            require_few_columns(name, len(header))
            yield pa.Table.from_struct_array(pa.array(rows, pa.struct(dict.fromkeys(header, pa.string()))))

    table = spooled(parts())
    return TextTable.of(name, table.column_names, table.columns, np.array(numbers), "line")


def _json_row(name: str, number: int, line: str) -> dict[str, str | None]:
    try:
        # Numbers stay as they were written.
        row = json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        if isinstance(row, dict):
            return {key: cell_text(value) for key, value in row.items()}
    except json.JSONDecodeError:
        pass
    except RecursionError:
        raise InputError(f"{name}, line {number}: this is nested too deeply. Flatten its values.") from None
    raise InputError(f"{name}, line {number}: this is not a JSON object. Write one object per line.")


def _from_arrow(name: str, table: pa.Table) -> TextTable:
    text = TextTable.of(
        name, table.column_names, map(_text_column, table.columns), np.arange(len(table)) + 1, "row"
    )
    return replace(text, types=types_of(table))


def _text_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if (
        pa.types.is_timestamp(kind)
        and pc.all(pc.equal(column, pc.floor_temporal(column, unit="day"))).as_py()
    ):
        return column.cast(pa.date32())  # pandas keeps dates as midnights
    if pa.types.is_floating(kind) or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.chunked_array([list(map(cell_text, column.to_pylist()))], pa.string())
    return column


def from_frame(frame: "pd.DataFrame") -> TextTable:
    """Turn a DataFrame into a table of text."""
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()  # a named index may be the id
    columns = (
        _text_column(pa.array(values.astype("string") if values.dtype == object else values))
        for _, values in frame.items()
    )
    return TextTable.of(
        "the DataFrame", list(map(str, frame.columns)), columns, np.arange(len(frame)) + 1, "row"
    )
