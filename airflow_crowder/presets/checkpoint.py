"""A stream's state as the tables of a snapshot, and back."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from airflow_crowder.presets.base import Compared, whole
from airflow_crowder.streaming.state import Answered, Edges, Items, Stream


def to_tables(stream: Stream, notes: dict[str, Any]) -> Compared:
    items = stream.items._asdict()
    # Mostly zeros, which take no room.
    items["worlds"] = stream.items.worlds - stream.items.cluster[:, None]
    small = {name: getattr(stream, name).tolist() for name in ("ambiguous", "context_sum", "weights")}
    return {
        "forms": pa.table({"text": pa.array(stream.texts, pa.string())}),
        "candidates": pa.table(stream.edges._asdict()),
        "items": pa.table({name: _column(values) for name, values in items.items()}),
        "mentions": pa.table({"item": stream.item_of}),
        "context_words": pa.table({"having": stream.having}),
        "answered": pa.table(stream.answered._asdict()),
        "choices": pa.Table.from_pylist([stream.choices]),
        "chain": pa.table({"notes": [json.dumps(small | notes)]}),
    }


def notes_of(tables: Compared) -> dict[str, Any]:
    return json.loads(tables["chain"]["notes"][0].as_py())


def from_tables(tables: Compared) -> Stream:
    def arrays(name: str) -> list[np.ndarray]:
        return [column.to_numpy().copy() for column in tables[name].columns]

    notes, table = notes_of(tables), tables["items"]
    kinds = {"context": np.float16, "worlds": np.int32}
    items = Items(
        *(
            _rows(table[name], kinds[name]) if name in kinds else table[name].to_numpy().copy()
            for name in Items._fields
        )
    )
    return Stream(
        tables["forms"]["text"].to_pylist(),
        np.array(notes["ambiguous"], np.int32),
        Edges(*arrays("candidates")),
        items._replace(worlds=items.worlds + items.cluster[:, None]),
        arrays("mentions")[0],
        arrays("context_words")[0],
        np.array(notes["context_sum"]),
        np.array(notes["weights"]),
        Answered(*arrays("answered")),
        tables["choices"].to_pylist()[0],
    )


def _column(values: np.ndarray) -> pa.Array:
    """A matrix is stored as a string of bytes per row, which Parquet reads many times faster than a list."""
    if values.ndim == 1:
        return pa.array(values)
    width = values.shape[1] * values.itemsize
    return pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(width), len(values), [None, pa.py_buffer(np.ascontiguousarray(values))]
    )


def _rows(column: pa.ChunkedArray, kind: type) -> np.ndarray:
    flat = whole(column)
    return (
        np.frombuffer(flat.buffers()[1], np.uint8, len(flat) * flat.type.byte_width)
        .view(kind)
        .reshape(len(flat), -1)
    )
