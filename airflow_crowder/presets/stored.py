"""The default's comparisons as tables. They hold numbers only, and no record's text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from airflow_crowder.matching.comparisons import Comparisons, Scales
from airflow_crowder.model.pairs import Pairs
from airflow_crowder.presets.base import Compared, whole

_PER_PAIR = ("agreeing", "against", "prior", "identical")


class Lineage(NamedTuple):
    """Ties comparisons to the last full one."""

    columns: list[str]  # in the order of the features
    layouts: list[str]  # of their fields
    changes: int  # records that have come or gone since; a changed one does both


def to_tables(found: Comparisons, lineage: Lineage) -> Compared:
    # Parquet writes a row of bytes many times faster than a list of numbers.
    row = pa.binary(found.features.shape[1] * found.features.itemsize)
    features = pa.Array.from_buffers(row, len(found.pairs), [None, pa.py_buffer(found.features.ravel())])
    pairs = {"left": found.pairs.left, "right": found.pairs.right}
    pairs |= {name: getattr(found, name) for name in _PER_PAIR}
    starts = found.words.indptr.astype(np.int64)
    words = {"words": found.words.indices.astype(np.int32, copy=False), "weights": found.words.data}
    return {
        "candidates": pa.table(pairs | {"features": features}),
        "words": pa.table({name: _as_rows(4 * starts, values) for name, values in words.items()}),
        "scales": pa.Table.from_pylist([found.scales._asdict() | lineage._asdict()]),
    }


def from_tables(compared: Compared) -> Comparisons:
    table, size = compared["candidates"], len(compared["words"])
    scales = Scales(*(np.array(compared["scales"][name][0].as_py()) for name in Scales._fields))
    features = whole(table["features"])
    width = features.type.byte_width // 2
    values = np.frombuffer(features.buffers()[1], np.float16, len(table) * width).reshape(len(table), width)
    (_, offsets, ids), (_, _, weights) = (whole(column).buffers() for column in compared["words"].columns)
    starts = np.frombuffer(offsets, np.int64, size + 1) // 4
    words = np.frombuffer(ids, np.int32, starts[-1]).copy()
    matrix = csr_array(
        (np.frombuffer(weights, np.float32, starts[-1]).copy(), words, starts.astype(np.int32)),
        (size, words.max(initial=0) + 1),
    )
    return Comparisons(
        Pairs.between(size, table["left"].to_numpy(), table["right"].to_numpy()),
        features=values,
        words=matrix,
        scales=scales,
        **{name: table[name].to_numpy() for name in _PER_PAIR},
    )


def lineage_of(compared: Compared) -> Lineage:
    return Lineage(**compared["scales"].select(Lineage._fields).to_pylist()[0])


def _as_rows(offsets: np.ndarray, values: np.ndarray) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
