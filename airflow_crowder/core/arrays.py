"""Names for the array types in signatures, and what NumPy lacks for them."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

Labels = Ints
"""A clustering: one number per record, below the count of records, and equal within an entity."""

Array = TypeVar("Array", bound=np.ndarray)


def read_only(array: Array) -> Array:
    """Mark an array read-only, as Arrow's are. Otherwise Numba would compile each kernel for both sorts."""
    array.flags.writeable = False
    return array


def order_by(first: np.ndarray, *then: np.ndarray) -> Ints:
    """Return the stable order by several keys. If the first seldom ties, ``np.lexsort`` takes far longer."""
    order = np.argsort(first)
    ties = (ordered := first[order])[1:] == ordered[:-1]
    tied = np.flatnonzero(np.append(ties, False) | np.append(False, ties))
    some = np.sort(order[tied])
    order[tied] = some[np.lexsort([key[some] for key in (*then[::-1], first)])]
    return order
