"""The change log: a file beside the published table for each version of it, and the same in the ledger."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.records import Records
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.ledger.versions import add_version, file_sizes, note_file_size, read_version
from airflow_crowder.results.changes import LOG, Assignment, Changes
from airflow_crowder.runtime.resources import Resources
from airflow_crowder.store.snapshots import Snapshot
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.read import read_file
from airflow_crowder.tables.write import write_table


def logged_versions(ledger: Ledger) -> Iterator[pa.Table]:
    return (read_version(ledger, version) for version in file_sizes(ledger))


def replay(ledger: Ledger) -> Assignment:
    """Apply the ledger's versions in order, which gives the last published table."""
    rows = pa.concat_tables([LOG.empty_table(), *logged_versions(ledger)]).filter(pc.field("id").is_valid())
    rows = rows[::-1].select(["source", "id", "entity_id"])
    latest = Records(rows, pa.table({})).locate_rows(rows)
    rows = rows.filter(latest == range(len(rows))).drop_null()[::-1]
    return Assignment(rows.select(["source", "id"]), rows["entity_id"].to_numpy())


def complete_log(resources: Resources, snapshot: Snapshot) -> int:
    """Give the ledger the versions that only the snapshot or the log's files have, and return the latest.

    It lacks some after a kill, a restore, or an upgrade from ledger revision 0001.
    """
    ledger, files = resources.ledger, _file_sizes(resources.job)
    stored = max(file_sizes(ledger), default=0)
    published = snapshot.state.version if "published_entities" in snapshot.parts else 0
    latest = max(stored, published, *files)
    for version in range(stored + 1, latest + 1):
        changes = _read(resources.job, version) if version in files else None
        size = None if changes is None else files[version]
        if version == published:  # this also makes up for files that are missing
            changes = Changes.by_id(replay(ledger), Assignment.published(resources.snapshots, snapshot)).log(
                version
            )
        if changes is not None:
            add_version(ledger, version, changes, size)
    return latest


def write_log(resources: Resources, at_hand: Mapping[int, pa.Table]) -> None:
    """Write each version whose file is missing or cut short, which is all of them after ``output`` changed.

    :param at_hand: Versions that need not be read from the ledger again.
    """
    job, ledger, files = resources.job, resources.ledger, _file_sizes(resources.job)
    for version, size in file_sizes(ledger).items():
        if size is None or files.get(version) != size:
            changes = at_hand.get(version) or read_version(ledger, version)
            file = locate(job.change_log_location(version))
            write_table(changes if isinstance(job.records, list) else changes.drop_columns("source"), file)
            note_file_size(ledger, version, file.info.size)


def holds_another_log(resources: Resources) -> bool:
    """Tell whether the log beside the job's ``output`` was written by some other job."""
    job, ledger, files = resources.job, resources.ledger, _file_sizes(resources.job)
    if not ledger.entry():
        return bool(files)
    for version, size in file_sizes(ledger).items():
        if version in files and (found := _read(job, version)):
            return files[version] != size and not found.equals(read_version(ledger, version))
    return False


def _file_sizes(job: Job) -> dict[int, int]:
    first = locate(job.change_log_location(1))
    numbers = {
        file.name.removesuffix(first.name.lstrip("01")): file.info.size for file in first.parent.children()
    }
    return {int(number): size for number, size in numbers.items() if number.isdecimal()}


def _read(job: Job, version: int) -> pa.Table | None:
    """Read a version's file, or return ``None`` if it is damaged."""
    try:
        table = read_file(locate(job.change_log_location(version)), "change", "utf-8")
        columns = {name: table.optional(name) for name in LOG.names}
        columns = {name: pc.if_else(pc.equal(cells, ""), None, cells) for name, cells in columns.items()}
        columns["source"] = pc.if_else(columns["id"].is_valid(), table.optional("source"), None)
        return pa.table(columns).cast(LOG) if len(table.table) else None
    except (InputError, pa.ArrowInvalid):
        return None
