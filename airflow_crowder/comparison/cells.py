"""A field's cells: joined from its columns, and cleaned in the format of the source that each came from."""

import json
from collections.abc import Collection, Iterable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.misspellings import SAMPLE_ROWS, respelled
from airflow_crowder.comparison.values import Values, values_of
from airflow_crowder.core.records import Records
from airflow_crowder.core.threads import threaded

Columns = tuple[str, ...]
"""The columns of one field. Most fields have one."""

ORIGIN = "\0origin"  # no header can be this
_MOST_SOURCES = 100  # that may each have a format of their own
_SECONDS_TO_RESPELL = 8e-5  # per cell of the sample


def field_name(columns: Columns) -> str:
    return " + ".join(columns)


def columns_of(field: str, columns: Collection[str]) -> Columns:
    """The inverse of ``field_name``, in a table with these ``columns``."""
    return (field,) if field in columns else tuple(field.split(" + "))


def joined_cells(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Join the cells of each row by single spaces."""
    if len(columns) == 1:
        return columns[0]
    parts = [pc.utf8_trim_whitespace(column).cast(pa.string()) for column in columns]
    return pc.binary_join_element_wise(*parts, " ")


def field_table(records: Records, fields: Iterable[Columns]) -> pa.Table:
    """Make a table with a column per field, which also holds what ``origin_of`` returns."""
    cells = {field_name(of): joined_cells([records.text[name] for name in of]) for of in fields}
    corrected = threaded(
        respelled, list(cells.values()), len(cells) * min(len(records), SAMPLE_ROWS) * _SECONDS_TO_RESPELL
    )
    return pa.table(dict(zip(cells, corrected, strict=True)) | {ORIGIN: records.index["origin"]})


def origin_of(fields: pa.Table) -> pa.DictionaryArray:
    """Per row of a ``field_table``, the source that it came from. Any other table is of one source."""
    if ORIGIN in fields.column_names:
        return fields[ORIGIN].combine_chunks().dictionary_encode()
    return pa.repeat("", len(fields)).dictionary_encode()


def format_of(kind: type[Field], cells: pa.ChunkedArray, origin: pa.DictionaryArray) -> str:
    """Return the column's format. If sources differ in it, return a JSON object of the sources of each format."""
    common, formats = kind.detect_format(cells), dict[str, list[str]]()
    if common and 1 < len(origin.dictionary) <= _MOST_SOURCES:
        for number, name in sorted(enumerate(origin.dictionary.to_pylist()), key=lambda source: source[1]):
            own = kind.detect_format(cells.filter(pc.equal(origin.indices, number)))
            formats.setdefault(own or common, []).append(name)
    return json.dumps(formats) if len(formats) > 1 else common


def cleaned_like(kind: type[Field], cells: pa.ChunkedArray, formats: str) -> Values:
    """Clean cells from elsewhere: in the format that they show, or else in the column's or its first source's."""
    usual = next(iter(json.loads(formats))) if formats.startswith("{") else formats
    return values_of(cells, partial(kind.clean, cell_format=kind.detect_format(cells) or usual))


def cleaned(kind: type[Field], cells: pa.ChunkedArray, origin: pa.DictionaryArray, formats: str) -> Values:
    """Clean and encode cells, given what ``format_of`` returned."""
    if not formats.startswith("{"):
        return values_of(cells, partial(kind.clean, cell_format=formats))
    texts, value = [pa.array([""], pa.large_string())], np.zeros(len(cells), np.int32)
    for cell_format, sources in json.loads(formats).items():
        rows = np.asarray(pc.is_in(origin, pa.array(sources)))
        some = values_of(cells.filter(rows), partial(kind.clean, cell_format=cell_format))
        value[rows] = sum(map(len, texts)) + some.value
        texts.append(some.texts)
    return values_of(pa.chunked_array([pa.concat_arrays(texts).take(value)]), lambda same: same)
