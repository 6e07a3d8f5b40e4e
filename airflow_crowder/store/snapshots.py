"""Snapshots: a manifest of immutable files, made current by one compare-and-swap in the ledger."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter
from sqlalchemy import Connection

from airflow_crowder.core.array_store import ArrayHandle
from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.errors import CrowderError, InputError
from airflow_crowder.core.spool import picked
from airflow_crowder.core.threads import meanwhile, threaded
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.store.array_files import SUFFIX, ArrayFile, WorkspaceArrayStore, write_arrays
from airflow_crowder.store.state import JobState
from airflow_crowder.tables.locations import File
from airflow_crowder.tables.read import read_parquet

FORMAT = 2
_SPARE = ".spare"
_ENDINGS = (b"PAR1", b"ARROW1")  # the last bytes of every whole Parquet and Arrow file
_STATE = TypeAdapter(JobState)
_ROWS_PER_GROUP = 32_768  # part of the format: rows are found by it
_SECONDS_PER_BYTE = 6e-9  # with the wait for the disk
_OUR_FILE = re.compile(r"\.?(\d{8})-\w+-[0-9a-f]{12}\.(json|parquet|arrow)")


class Superseded(CrowderError):
    """Another run committed first. The stage starts again from that run's snapshot."""

    def __init__(self) -> None:
        super().__init__("Other runs keep changing this job's snapshot. Run one at a time.")


class Damaged(InputError):
    """A file of the current snapshot is missing or cannot be read. The load stage repairs that."""

    def __init__(self, place: File) -> None:
        super().__init__(
            f"{place}: the job's snapshot is damaged, missing or incomplete. Check that `workspace` is the folder "
            "that it used before. Then `crowder run`, or the DAG's next run, rebuilds what is missing."
        )


Part: TypeAlias = pa.Table | Sequence[pa.Table | ArrayHandle | str] | None
"""A new table; or its files in order, each a new table, arrays or a file's name; or ``None`` to drop the part."""


@dataclass(frozen=True)
class Snapshot:
    """One state of a job. ``parts`` names the files of each table, and ``state`` holds the small values."""

    name: str | None = None
    version: int = 0
    parts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    state: JobState = field(default_factory=JobState)

    @property
    def files(self) -> set[str]:
        return {name for files in self.parts.values() for name in files}


class Snapshots:
    """The folder of a job's snapshots, of which the ledger names the current one."""

    def __init__(self, folder: File, ledger: Ledger) -> None:
        self._folder = folder
        self._ledger = ledger
        self._tables: dict[str, pa.Table] = {}
        self._latest = Snapshot()
        self._written_ahead: dict[str, pa.Table] = {}

    def array_store(self) -> WorkspaceArrayStore:
        """Return a store for the next snapshot's arrays. Its commit deletes those that it does not list."""
        return WorkspaceArrayStore(self._folder, partial(_file_name, self._latest.version + 1, suffix=SUFFIX))

    def current(self) -> Snapshot:
        """Return the snapshot that the ledger names, or an empty one if the job has none yet."""
        while True:
            with suppress(Superseded):  # its manifest was swept away just after the ledger named it
                self._latest = self._current()
                return self._latest

    def _current(self) -> Snapshot:
        # A job registers before it writes, so files seen before a missing entry cannot be a first run's.
        has_files = bool(self._folder.children())
        entry = self._ledger.entry()
        if entry is None and has_files:
            raise InputError(
                f"{self._folder}: this job has run before, but the ledger {self._ledger.database} does not "
                "know it. Restore the ledger, or name the one that holds its answers. "
                "To start afresh, use another workspace."
            )
        if entry is None or entry.snapshot is None:
            return Snapshot()
        snapshot = self._manifest(entry.snapshot)
        self._keep_only(snapshot.files)
        return snapshot

    def newest_readable(self) -> tuple[Snapshot, int | None]:
        """Return the current snapshot and ``None``, or else the best stand-in and how many commits it lacks.

        The stand-in comes from the manifest's spare copy or from any other manifest, or is empty. It has the
        current snapshot's name, so that it can be committed upon.
        """
        with suppress(Damaged):
            return self.current(), None
        entry, found = self._ledger.entry(), Snapshot()
        name, names = str(entry and entry.snapshot), [file.name for file in self._folder.children()]
        for manifest in [name + _SPARE, *(other for other in names[::-1] if "-manifest-" in other)]:
            with suppress(Damaged):
                found = self._manifest(manifest, name)
                break
        versions = [int(ours[1]) for ours in map(_OUR_FILE.match, [name, *names]) if ours]
        return replace(found, name=name, version=max(versions)), max(versions[0] - found.version, 0)

    def damaged_files(self, snapshot: Snapshot) -> set[str]:
        """Name the snapshot's files that are missing or cut short."""
        damaged = snapshot.files
        for name in snapshot.files:
            with suppress(Damaged), self._opened(name, snapshot.name) as stream:
                if stream.read_at(6, max(stream.size() - 6, 0)).endswith(_ENDINGS):
                    damaged.remove(name)
        return damaged

    def _manifest(self, name: str, current: str | None = None) -> Snapshot:
        with self._opened(name, current or name) as stream:
            manifest = json.loads(stream.read())
        if manifest["format"] > FORMAT:
            raise CrowderError(f"{self._folder} was written by a newer airflow-crowder. Upgrade this one.")
        parts = {part: tuple(files) for part, files in manifest["parts"].items()}
        return Snapshot(name, manifest["version"], parts, _STATE.validate_python(manifest["facts"]))

    def read(self, snapshot: Snapshot, part: str) -> pa.Table:
        return pa.concat_tables(self.read_file(snapshot, name) for name in snapshot.parts[part])

    def open(self, snapshot: Snapshot, part: str) -> pa.Table | list[ArrayHandle]:
        """Return a part's table, or its array files, which are read when they are needed."""
        if snapshot.parts[part][0].endswith(SUFFIX):
            return [ArrayFile(self._folder / name) for name in snapshot.parts[part]]
        return self.read(snapshot, part)

    def read_file(self, snapshot: Snapshot, name: str) -> pa.Table:
        if name not in self._tables:
            with self._opened(name, snapshot.name) as stream:
                self._tables[name] = read_parquet(stream) if _is_text(name) else pq.ParquetFile(stream).read()
        return self._tables[name]

    def read_rows(self, snapshot: Snapshot, name: str, rows: Ints) -> pa.Table:
        """Read some sorted rows of a file of text, from only the row groups that hold them."""
        if name in self._tables:
            return picked(self._tables[name], rows)
        groups, first = np.unique(rows // _ROWS_PER_GROUP, return_index=True)
        with self._opened(name, snapshot.name) as stream:
            file, wanted = pq.ParquetFile(stream), np.split(rows % _ROWS_PER_GROUP, first[1:])
            if len(groups) < file.num_row_groups:
                found = [
                    file.read_row_group(group).take(some) for group, some in zip(groups, wanted, strict=False)
                ]
                return pa.concat_tables([pa.Table.from_batches([], file.schema_arrow), *found])
        return picked(self.read_file(snapshot, name), rows)

    @contextmanager
    def writing_ahead(self, base: Snapshot, tables: Mapping[str, pa.Table]) -> Iterator[None]:
        """Write parts of the commit upon ``base`` on another thread, while the caller works on the others."""
        files = {_file_name(base.version + 1, part, "parquet"): table for part, table in tables.items()}
        written = meanwhile(
            lambda: list(map(_write, files.values(), (self._folder / name for name in files)))
        )
        try:
            yield
            written()
        except BaseException:
            with suppress(OSError):
                written()
            for name in files:
                with suppress(OSError):
                    (self._folder / name).delete()
            raise
        self._written_ahead = files

    def commit(
        self,
        base: Snapshot,
        parts: Mapping[str, Part],
        state: JobState,
        also: Callable[[Connection], None] | None = None,
    ) -> Snapshot:
        """Make ``base`` with these changes current. ``also`` changes the ledger in the same transaction."""
        version, files = base.version + 1, dict(base.parts)
        written, self._written_ahead = self._written_ahead, {}
        new: dict[str, pa.Table | ArrayHandle] = dict(written)

        def file_of(part: str, item: pa.Table | ArrayHandle | str) -> str:
            if isinstance(item, str | ArrayFile):
                return item if isinstance(item, str) else item.file.name
            suffix = "parquet" if isinstance(item, pa.Table) else SUFFIX
            name = next((name for name in new if new[name] is item), _file_name(version, part, suffix))
            new[name] = item
            return name

        with self.unless_superseded(base.name):
            for part, items in parts.items():
                items = [items] if isinstance(items, pa.Table) else items or ()
                files[part] = tuple(file_of(part, item) for item in items)
            files = {part: names for part, names in files.items() if names}
            name = _file_name(version, "manifest", "json")
            snapshot = Snapshot(name, version, files, state)
            tables = {file: table for file, table in new.items() if isinstance(table, pa.Table)}
            left = [file for file in new if file not in written]
            seconds = seconds_to_write(tables[file] for file in left if file in tables)
            list(threaded(lambda file: _write(new[file], self._folder / file), left, seconds))
            manifest = {
                "format": FORMAT,
                "version": version,
                "parts": files,
                "facts": _STATE.dump_python(state),
            }
            for file in (name + _SPARE, name):
                with (self._folder / file).replace() as stream:
                    stream.write(json.dumps(manifest).encode())
        if not self._ledger.swap_snapshot(base.name, name, also):
            raise Superseded
        self._tables |= tables
        self._latest = snapshot
        self._sweep(snapshot)
        return snapshot

    def _sweep(self, current: Snapshot) -> None:
        """Delete what no later snapshot can refer to. A writer still at work has a higher version."""
        self._keep_only(current.files)
        needed = {current.name, f"{current.name}{_SPARE}", *current.files}
        for file in self._folder.children():
            ours = _OUR_FILE.match(file.name)
            if ours and int(ours[1]) <= current.version and file.name not in needed:
                file.delete()

    def _keep_only(self, files: set[str]) -> None:
        self._tables = {name: table for name, table in self._tables.items() if name in files}

    @contextmanager
    def _opened(self, name: str, snapshot: str | None) -> Iterator[pa.NativeFile]:
        file = self._folder / name
        with self.unless_superseded(snapshot), file.filesystem.open_input_file(file.path) as stream:
            try:
                yield stream
            except ValueError as error:
                raise Damaged(file) from error

    @contextmanager
    def unless_superseded(self, snapshot: str | None) -> Iterator[None]:
        """Tell a file that a newer commit swept away from one that is really missing."""
        try:
            yield
        except FileNotFoundError as error:
            entry = self._ledger.entry()
            if entry and entry.snapshot != snapshot:
                raise Superseded from error
            raise Damaged(self._folder) from error


def seconds_to_write(tables: Iterable[pa.Table]) -> float:
    return sum(table.get_total_buffer_size() for table in tables) * _SECONDS_PER_BYTE


def _write(table: pa.Table | ArrayHandle, file: File) -> None:
    """Write arrays or a table. Only text is read by row group. Dictionaries and statistics triple the time."""
    if not isinstance(table, pa.Table):
        return write_arrays(table.read(), file)
    rows = _ROWS_PER_GROUP if _is_text(file.name) else len(table) + 1
    with file.replace() as stream:
        pq.write_table(table, stream, rows, compression="lz4", use_dictionary=False, write_statistics=False)


def _is_text(name: str) -> bool:
    return name.split("-")[1].endswith("text")


def _file_name(version: int, part: str, suffix: str) -> str:
    return f"{version:08}-{part}-{uuid4().hex[:12]}.{suffix}"
