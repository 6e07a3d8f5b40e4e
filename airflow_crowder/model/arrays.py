"""Array types, named for their signatures."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

Labels = Ints
"""A clustering: one number per record, below the count of records, and equal within an entity."""
