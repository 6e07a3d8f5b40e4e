"""The exports and reports that the job has written, which hold records' text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import file_digest
from os.path import relpath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from markupsafe import escape

from airflow_crowder.config.job import Job
from airflow_crowder.config.settings import inside
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.records import RecordId, Records
from airflow_crowder.ledger.erasure import Copy, copies_written, note_copy
from airflow_crowder.results.change_log import logged_versions
from airflow_crowder.results.golden import golden_table, has_provenance, is_golden
from airflow_crowder.runtime.resources import Resources, restartable
from airflow_crowder.tables.column_types import types_for
from airflow_crowder.tables.formulas import without_formulas
from airflow_crowder.tables.locations import File, absolute, expand, locate, matches, stamp
from airflow_crowder.tables.read import read_file
from airflow_crowder.tables.write import write_table

# How the report begins a record.
_RECORD = '<div class="record"><bdi>'
_NEVER_WRITTEN = ""
_ORIGINALS = "belongs to the job that this one was copied from. Forget the record there too"
_TYPES = {"entity_id": pa.int64(), "entity_size": pa.int64(), "confidence": pa.float64()}


@contextmanager
def noting_copy(resources: Resources, location: str) -> Iterator[File]:
    """Yield the file to write, and tell the ledger first, so that even a killed write's draft can be erased."""
    require_not_an_input(resources.job, location)
    file, copy = locate(location), Copy(absolute(location), None, resources.job.workspace)
    if copy.location not in copies_written(resources.ledger):
        note_copy(resources.ledger, copy._replace(stamp=_NEVER_WRITTEN))
    yield file
    note_copy(resources.ledger, copy._replace(stamp=_digest(file)))


def require_not_an_input(job: Job, location: str) -> None:
    """Raise ``InputError`` if writing to ``location`` would replace or add to the job's input."""
    for source in [*job.input_locations, *job.truth_locations]:
        if matches(locate(location), source):
            raise InputError(
                f"{location}: the job reads {source}, so it cannot write here. Choose another place."
            )


def held_by_copies(resources: Resources, record: RecordId) -> bool:
    """Tell whether an export or report that the job may change has the record."""
    ours = (locate(location) for location, problem in _copies(resources) if not problem and expand(location))
    for file in ours:
        if _is_golden(content := _content(file)):
            # It does not say whose values it has, so any record that was ever published counts.
            versions = (Records(log, log) for log in logged_versions(resources.ledger))
            if any(version.among([record]).any() for version in versions):
                return True
        elif _without(content, file, [record]) is not None:
            return True
    return False


def erase_from_copies(resources: Resources, records: Sequence[RecordId]) -> Iterator[str]:
    """Take forgotten records' rows out, write golden records afresh, and yield the files that are left."""
    for location, problem in _copies(resources):
        file = locate(location)
        if problem != _ORIGINALS:
            delete_drafts(file.parent, file.name)
        if problem:
            yield f"{file}, which {problem}"
        elif file.info.is_file:
            try:
                _erase(resources, location, records)
            except InputError as error:
                yield f"{file}, until you forget again. {error}"


@restartable
def _erase(resources: Resources, location: str, records: Sequence[RecordId]) -> None:
    content = _content(file := locate(location))
    rest = _afresh(resources, content, file) if _is_golden(content) else _without(content, file, records)
    if rest is not None:
        with noting_copy(resources, location):
            if isinstance(rest, pa.Table):
                write_table(rest, file)
            else:
                with file.replace() as stream:
                    stream.write(rest)


def _afresh(resources: Resources, old: pa.Table, file: File) -> pa.Table:
    """Return the golden records to put in the place of ``old`` ones."""
    snapshot = resources.snapshots.current()
    if not snapshot.state.published:
        raise InputError("The job must publish first.")
    types, provenance = types_for(file.name, snapshot.state.types), has_provenance(old.column_names)
    return without_formulas(golden_table(resources, snapshot, provenance=provenance, types=types), file)


def delete_drafts(folder: File, name: str | None = None) -> None:
    """Delete what killed writes have left in a folder: of one file, or of any."""
    for file in folder.children():
        if (draft := re.fullmatch(r"\.(.+)\.[0-9a-f]{8}", file.name)) and name in (None, draft[1]):
            file.delete()


def _copies(resources: Resources) -> Iterator[tuple[str, str | None]]:
    """Yield each file's location, and why it must be left alone, if it must.

    A job whose folder was copied or moved has its own files at the same place, seen from its workspace.
    """
    job, copies = resources.job, copies_written(resources.ledger)
    for copy in copies.values():
        places = [copy.location]
        if (
            copy.workspace not in (None, job.workspace)
            and "://" not in f"{copy.location}{copy.workspace}{job.workspace}"
        ):
            ours = absolute(inside(job.workspace, relpath(copy.location, copy.workspace)))
            places += [ours] if ours not in copies and expand(ours) else []
            if (locate(str(copy.workspace)) / job.name / "snapshots").children() and locate(
                str(copy.workspace)
            ) != locate(job.workspace):
                yield places.pop(0), _ORIGINALS
            elif not expand(copy.location) and (places[1:] or ours in copies):
                del places[0]
        for location in places:
            now = _digest(locate(location)) if expand(location) else _NEVER_WRITTEN
            # Release 0.1.0 stamped a file with its size and time.
            is_as_written = copy.stamp is not None and copy.stamp in (now, stamp([location]))
            yield (
                location,
                None if is_as_written else "has been changed or moved since it was written, or has older ids",
            )


def _digest(file: File) -> str:
    with file.filesystem.open_input_stream(file.path) as stream:
        return file_digest(stream, "sha256").hexdigest()


def _content(file: File) -> pa.Table | str:
    """Read an export's table, or a report's page."""
    if file.name.lower().endswith((".html", ".htm")):
        with file.filesystem.open_input_stream(file.path) as stream:
            return stream.read().decode()
    if file.name.lower().endswith(".parquet"):
        return pq.read_table(file.path, filesystem=file.filesystem)
    return read_file(file, "entity_id", "utf-8").table


def _is_golden(content: pa.Table | str) -> bool:
    return not isinstance(content, str) and is_golden(content.column_names)


def _without(content: pa.Table | str, file: File, records: Sequence[RecordId]) -> pa.Table | bytes | None:
    """Return what is left of a file's content without the records, or ``None`` if it has none of them."""
    if isinstance(content, str):
        head, *rows = content.split(_RECORD)
        theirs = tuple(f"{escape(record)}</bdi>" for record in records)
        kept = [row.partition("</div>")[2] if row.startswith(theirs) else _RECORD + row for row in rows]
        return "".join([head, *kept]).encode() if any(row.startswith(theirs) for row in rows) else None
    table = content if file.name.lower().endswith(".parquet") else _typed(content)
    # An export starts with the source, if there are several, and the id.
    before = table.column_names.index("entity_id")
    index = {
        "source": table.column(0) if before > 1 else pa.repeat("", len(table)),
        "id": table.column(before - 1).cast(pa.string()),
    }
    ids = pa.table({"source": [r.source for r in records], "id": [r.id for r in records]})
    as_written = [RecordId(**row) for row in without_formulas(ids, file).to_pylist()]
    gone = Records(pa.table(index), table).among(as_written)
    return _recounted(table.filter(~gone)) if gone.any() else None


def _recounted(table: pa.Table) -> pa.Table:
    """Correct an export's entity sizes. An entity that lost its representative gets its first record as one."""
    _, first, entity, size = np.unique(
        table["entity_id"].to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    ours = {"entity_size": size[entity]} if "entity_size" in table.column_names else {}
    if "is_representative" in table.column_names and table["is_representative"].type == pa.bool_():
        ours["is_representative"] = marks = table["is_representative"].to_numpy().copy()
        marks[first[np.bincount(entity, marks, len(first)) == 0]] = True
    for name, values in ours.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values))
    return table


def _typed(text: pa.Table) -> pa.Table:
    """Give an export's own columns, which were read as text, their types back."""
    marks = "is_representative" in text.column_names and set(text["is_representative"].to_pylist()) <= {
        "true",
        "false",
    }
    for name, kind in (_TYPES | ({"is_representative": pa.bool_()} if marks else {})).items():
        if name in text.column_names:  # an export of links has only the first
            cells = pc.if_else(pc.equal(text[name], ""), None, text[name])
            text = text.set_column(text.column_names.index(name), name, cells.cast(kind))
    return text
