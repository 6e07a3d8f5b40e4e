"""Inputs on their way to Dask workers. A large one goes through the workspace, and not through the scheduler."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from distributed.protocol import pickle

from airflow_crowder.errors import CrowderError
from airflow_crowder.model.shelf import IN_HAND, Piece, Shelf

LARGE_BYTES = 1_000_000


@dataclass(frozen=True)
class Parcel:
    """Dask would take a plain argument apart to look for futures in it."""

    piece: Piece
    checksum: bytes

    @classmethod
    def of(cls, value: Any, shelf: Callable[[], Shelf]) -> "Parcel":
        content = np.frombuffer(pickle.dumps(value), np.uint8)
        place = shelf() if len(content) >= LARGE_BYTES else IN_HAND
        return cls(place.put("input", {"pickle": content}), sha256(content.data).digest())

    def open(self) -> Any:
        content = self.piece.read()["pickle"]
        # Unpickling runs code, and being able to write to the workspace must not be enough for that.
        if sha256(content).digest() != self.checksum:
            raise CrowderError(
                "A file in the workspace was changed while Dask worked on it. Run the job again."
            )
        return pickle.loads(content)
