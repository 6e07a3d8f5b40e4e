"""Arrays in the workspace, as Arrow files. Processes on one machine share those that they map."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import fs

from airflow_crowder.core.array_store import ArrayHandle, Arrays
from airflow_crowder.core.spool import blocks, mapped
from airflow_crowder.tables.locations import File

SUFFIX = "arrow"


@dataclass(frozen=True)
class ArrayFile:
    """The handle of arrays in one Arrow file. It is mapped, unless it is remote and small."""

    file: File

    def read(self) -> Arrays:
        with self._opened() as stream:
            batch = pa.ipc.open_file(stream).get_batch(0)
        return {name: _as_used(batch[name].values) for name in batch.schema.names}

    def discard(self) -> None:
        self.file.delete()

    def _opened(self) -> pa.NativeFile:
        filesystem, path = self.file.filesystem, self.file.path
        if isinstance(filesystem, fs.LocalFileSystem):
            return pa.memory_map(path)
        with filesystem.open_input_file(path) as remote:
            parts = blocks(remote.size(), remote.size())
            pieces = (remote.read_buffer(part.stop - part.start) for part in parts)
            return pa.BufferReader(mapped(pieces) if parts[1:] else next(pieces))


@dataclass(frozen=True)
class WorkspaceArrayStore:
    """A store that writes to ``folder``. ``file_name`` turns a label into a new file's name."""

    folder: File
    file_name: Callable[[str], str]

    def put(self, name: str, arrays: Arrays) -> ArrayFile:
        write_arrays(arrays, file := self.folder / self.file_name(name))
        return ArrayFile(file)

    def share(self, handle: ArrayHandle) -> ArrayHandle:
        return handle


def write_arrays(arrays: Arrays, file: File) -> None:
    columns = [pa.LargeListArray.from_arrays([0, len(array)], pa.array(array)) for array in arrays.values()]
    batch = pa.record_batch(columns, list(arrays))
    with file.replace() as stream, pa.ipc.new_file(stream, batch.schema) as writer:
        writer.write(batch)


def _as_used(array: pa.Array) -> np.ndarray | pa.Array:
    return array if pa.types.is_large_string(array.type) else array.to_numpy()
