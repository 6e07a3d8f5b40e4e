"""Snapshots: a manifest of immutable Parquet parts, made current by one compare-and-swap in the ledger."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_crowder.errors import CrowderError, InputError
from airflow_crowder.store.ledger import Ledger
from airflow_crowder.tables.locations import File
from airflow_crowder.tables.write import write_table

FORMAT = 1
_OUR_FILE = re.compile(r"\.?(\d{8})-\w+-[0-9a-f]{12}\.(json|parquet)")


class Superseded(CrowderError):
    """Another run committed first. The stage starts again from that run's snapshot."""

    def __init__(self) -> None:
        super().__init__("Other runs keep changing this job's snapshot. Run one at a time.")


@dataclass(frozen=True)
class Snapshot:
    """``parts`` names the file of each table, and ``facts`` holds small values."""

    name: str | None = None
    version: int = 0
    parts: Mapping[str, str] = field(default_factory=dict)
    facts: Mapping[str, Any] = field(default_factory=dict)


class Snapshots:
    def __init__(self, folder: File, ledger: Ledger) -> None:
        self._folder = folder
        self._ledger = ledger
        self._tables: dict[str, pa.Table] = {}

    def current(self) -> Snapshot:
        """The empty snapshot if the job has none yet."""
        # A job registers before it writes, so files seen before a missing entry cannot be a first run's.
        has_files = bool(self._folder.children())
        entry = self._ledger.entry()
        if entry is None and has_files:
            raise InputError(
                f"{self._folder}: this job has run before, but the ledger {self._ledger.database} does not "
                "know it. Use the ledger that holds its answers, or give the job another name or workspace."
            )
        if entry is None or entry.snapshot is None:
            return Snapshot()
        with self._opened(entry.snapshot, entry.snapshot) as stream:
            manifest = json.loads(stream.read())
        if manifest["format"] > FORMAT:
            raise CrowderError(f"{self._folder} was written by a newer airflow-crowder. Upgrade this one.")
        self._tables = {
            name: table for name, table in self._tables.items() if name in manifest["parts"].values()
        }
        return Snapshot(entry.snapshot, manifest["version"], manifest["parts"], manifest["facts"])

    def read(self, snapshot: Snapshot, part: str) -> pa.Table:
        name = snapshot.parts[part]
        if name not in self._tables:
            with self._opened(name, snapshot.name) as stream:
                self._tables[name] = pq.ParquetFile(stream).read()
        return self._tables[name]

    def commit(
        self, base: Snapshot, parts: Mapping[str, pa.Table | str], facts: Mapping[str, Any]
    ) -> Snapshot:
        """Make ``base`` with these changes current. A part is a table, or the file of an existing part."""
        version, token = base.version + 1, uuid4().hex[:12]
        files = dict(base.parts)
        for part, table in parts.items():
            files[part] = table if isinstance(table, str) else f"{version:08}-{part}-{token}.parquet"
        name = f"{version:08}-manifest-{token}.json"
        snapshot = Snapshot(name, version, files, {**base.facts, **facts})
        with self._unless_superseded(base.name):
            for part, table in parts.items():
                if not isinstance(table, str):
                    write_table(table, self._folder / files[part])
                    self._tables[files[part]] = table
            with (self._folder / name).replace() as stream:
                manifest = {"format": FORMAT, "version": version, "parts": files, "facts": snapshot.facts}
                stream.write(json.dumps(manifest).encode())
        if not self._ledger.swap_snapshot(base.name, name):
            raise Superseded
        self._sweep(snapshot)
        return snapshot

    @contextmanager
    def _opened(self, name: str, snapshot: str | None) -> Iterator[pa.NativeFile]:
        file = self._folder / name
        with self._unless_superseded(snapshot), file.filesystem.open_input_file(file.path) as stream:
            yield stream

    @contextmanager
    def _unless_superseded(self, snapshot: str | None) -> Iterator[None]:
        """Tell a file that a newer commit swept away from one that is really missing."""
        try:
            yield
        except FileNotFoundError as error:
            entry = self._ledger.entry()
            if entry and entry.snapshot != snapshot:
                raise Superseded from error
            raise InputError(
                f"{self._folder}: the snapshot {snapshot} that the ledger names is missing or incomplete. "
                "Point `workspace` at the folder that this job used before, or restore it."
            ) from error

    def _sweep(self, current: Snapshot) -> None:
        """Delete what no later snapshot can refer to. A writer still at work has a higher version."""
        needed = {current.name, *current.parts.values()}
        self._tables = {name: table for name, table in self._tables.items() if name in needed}
        for file in self._folder.children():
            ours = _OUR_FILE.match(file.name)
            if ours and int(ours[1]) <= current.version and file.name not in needed:
                file.delete()
