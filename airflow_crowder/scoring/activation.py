"""The activation of the prior's networks. NumPy's own ``tanh`` would take half of their time."""

from typing import Any

import numpy as np

from airflow_crowder.core.arrays import Floats
from airflow_crowder.core.kernel import compiled

_SATURATED = np.float32(9)  # from here on, tanh is 1 in single precision


def activated(sums: Floats, bias: Floats) -> Floats:
    """Return ``tanh(sums + bias)``. The first, which may be overwritten, has the shape (..., units, pairs).

    :param bias: (..., units, 1).
    """
    if not isinstance(sums, np.ndarray):  # JAX is fitting the weights
        xp: Any = sums.__array_namespace__()
        return xp.tanh(sums + bias)
    rows = np.ascontiguousarray(sums, np.float32).reshape(bias.size, sums.shape[-1])
    _tanh(rows, bias.astype(np.float32).ravel())
    return rows.reshape(sums.shape)


@compiled
def _tanh(sums: Floats, bias: Floats) -> None:
    """Take a Padé approximant of a quarter of each sum, and double its argument twice. It errs by under 1e-6."""
    for unit in range(len(bias)):
        row, shift = sums[unit], bias[unit]
        for pair in range(len(row)):
            x = min(max(row[pair] + shift, -_SATURATED), _SATURATED) * np.float32(0.25)
            square = x * x
            above = x * (np.float32(945) + square * (np.float32(105) + square))
            below = np.float32(945) + square * (np.float32(420) + square * np.float32(15))
            above, below = (above + above) * below, above * above + below * below
            row[pair] = (above + above) * below / (above * above + below * below)
