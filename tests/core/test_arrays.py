"""Sorting by several keys."""

import numpy as np
import pytest

from airflow_crowder.core.arrays import order_by


@pytest.mark.parametrize(("size", "distinct"), [(0, 1), (1, 1), (500, 1), (500, 300), (500, 10**9)])
def test_the_order_is_that_of_lexsort(size, distinct):
    rng = np.random.default_rng(0)
    first, second = rng.integers(distinct, size=size) / 7, rng.random(size) < 0.5
    assert order_by(first, second).tolist() == np.lexsort((second, first)).tolist()
    assert order_by(first).tolist() == np.argsort(first, kind="stable").tolist()
