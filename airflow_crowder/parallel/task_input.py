"""Inputs on their way to Dask workers. Large arrays go through the workspace, and not through the scheduler."""

from collections.abc import Callable
from dataclasses import dataclass
from pickle import PickleBuffer
from typing import Any

import numpy as np
from distributed.protocol import pickle

from airflow_crowder.core.array_store import IN_MEMORY, ArrayHandle, ArrayStore

LARGE_BYTES = 1_000_000


@dataclass(frozen=True)
class TaskInput:
    """A pickled input of a task, with its arrays stored apart.

    The pickle itself stays out of the workspace: it may hold the keys to it, and loading it runs code.
    """

    pickled: bytes
    buffers: ArrayHandle
    writable: list[bool]  # per buffer

    @classmethod
    def of(cls, value: Any, store: Callable[[], ArrayStore]) -> "TaskInput":
        """Pickle ``value``. ``store`` is called only if the arrays are large."""
        buffers: list[PickleBuffer] = []
        pickled = pickle.dumps(value, buffer_callback=buffers.append)
        arrays = {str(number): np.frombuffer(buffer.raw(), np.uint8) for number, buffer in enumerate(buffers)}
        is_large = sum(map(len, arrays.values())) >= LARGE_BYTES
        writable = [array.flags.writeable for array in arrays.values()]
        return cls(pickled, (store() if is_large else IN_MEMORY).put("input", arrays), writable)

    def open(self) -> Any:
        """Unpickle the value. Arrays that the task may change are copies, and the others stay mapped."""
        stored = zip(self.buffers.read().values(), self.writable, strict=True)
        return pickle.loads(
            self.pickled, buffers=[array.copy() if copied else array for array, copied in stored]
        )
