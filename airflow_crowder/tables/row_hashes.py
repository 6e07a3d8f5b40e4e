"""A hash of each row's text, by which a later run tells that the row has changed."""

import numpy as np
import pyarrow as pa
from numba import uint64

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.executor import spans
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.threads import threaded
from airflow_crowder.text.strings import Bytes, as_bytes

_ROWS_AT_ONCE, _SECONDS_PER_CELL = 100_000, 5e-8


def row_hashes(text: pa.Table) -> Ints:
    """Hash each row to 64 bits. The values are part of the snapshots' format."""
    hashes = np.ones(len(text), np.uint64)

    def mix(rows: slice) -> None:
        for column in text[rows].columns:
            start = rows.start
            for chunk in filter(len, column.chunks):
                _mix(as_bytes(chunk), hashes[start : (start := start + len(chunk))])

    list(threaded(mix, spans(len(text), _ROWS_AT_ONCE), len(text) * text.num_columns * _SECONDS_PER_CELL))
    return hashes


@compiled
def _mix(texts: Bytes, hashes: Ints) -> None:
    start, content = texts
    for row in range(len(hashes)):
        state = hashes[row]
        for at in range(start[row], start[row + 1] + 1):
            state = (state ^ uint64(content[at] if at < start[row + 1] else 256)) * uint64(0x9E3779B97F4A7C15)
            state ^= state >> uint64(32)
        hashes[row] = state
