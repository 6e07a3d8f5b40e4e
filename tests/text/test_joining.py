import numpy as np
import pyarrow as pa
import pytest

from airflow_crowder.text.joining import spaced


@pytest.mark.parametrize("rows", [0, 1, 200])
def test_rows_are_joined_as_python_joins_them(rows):
    rng = np.random.default_rng(0)
    texts = [["", "a", "b c"], ["", "日 本", "é" * 40], [""], ["", "7"]]
    values = [rng.integers(len(some), size=rows) for some in texts]
    found = spaced([(pa.array(some), value) for some, value in zip(texts, values, strict=True)])
    found.validate(full=True)
    cells = [np.take(some, value) for some, value in zip(texts, values, strict=True)]
    assert found.to_pylist() == [" ".join(filter(None, row)) for row in zip(*cells, strict=True)]
