"""A copy of a job's questions, votes and decisions in its workspace.

It completes a ledger that was restored from an older backup, so that no answer is paid for twice.
"""

import json
import logging
from contextlib import suppress
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select, update

from airflow_crowder.ledger.erasure import forgotten_ids
from airflow_crowder.ledger.ledger import Ledger, in_utc
from airflow_crowder.ledger.reasons import erase_reasons
from airflow_crowder.ledger.schema import copies, decisions, forgotten, jobs, questions, votes
from airflow_crowder.tables.locations import File

log = logging.getLogger(__name__)

_NAME = "ledger-copy.jsonl"
# The columns that identify a row in any ledger. Row numbers do not, since jobs share them.
_KEYS = {
    questions: ("key",),
    votes: ("question", "reference", "revision"),
    decisions: ("created_at", "steward", "action"),
    forgotten: ("source", "id"),
    copies: ("location",),
}


def save_copy(ledger: Ledger, folder: File) -> None:
    """Write the copy: a line with the ledger's revision, and a line with its rows."""
    with ledger.changing(revise=False) as connection:
        revision = connection.scalar(select(jobs.c.revision).filter_by(name=ledger.job))
        rows = {table.name: _rows(connection, table, ledger.job) for table in _KEYS}
    with (folder / _NAME).replace() as stream:
        stream.write(f"{revision}\n{json.dumps(rows, default=datetime.isoformat)}\n".encode())


def complete_from_copy(ledger: Ledger, folder: File) -> None:
    """Bring the ledger up to the copy, if that is readable and further on."""
    file, entry, copy = folder / _NAME, ledger.entry(), None
    with suppress(FileNotFoundError, ValueError), file.filesystem.open_input_stream(file.path) as stream:
        revision, _, rest = stream.read().partition(b"\n")
        if entry and int(revision) > entry.revision:
            copy = json.loads(rest)
    if not copy:
        return
    log.warning("The ledger is older than the workspace, so it is completed from %s", file)
    with ledger.changing() as connection:
        connection.execute(delete(forgotten).filter_by(job=ledger.job))  # some may have been readmitted
        for table in _KEYS:
            _merge(connection, table, ledger.job, copy[table.name])
        connection.execute(update(jobs).filter_by(name=ledger.job).values(revision=int(revision)))
    erase_reasons(ledger, forgotten_ids(ledger))  # the older ledger has them still


def _rows(connection: Connection, table: Table, job: str) -> list[dict[str, Any]]:
    found = connection.execute(select(table).filter_by(job=job).order_by(*table.primary_key)).mappings()
    return [{k: in_utc(v) if isinstance(v, datetime) else v for k, v in row.items()} for row in found]


def _merge(connection: Connection, table: Table, job: str, rows: list[dict[str, Any]]) -> None:
    def key(row: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(row[name] for name in _KEYS[table])

    known = {key(row): row for row in _rows(connection, table, job)}
    numbers: dict[int, int] = {}  # from the copy's to this ledger's
    for row in rows:
        number = row.pop("number", None)
        if "created_at" in row:
            row["created_at"] = datetime.fromisoformat(row["created_at"])
        if row.get("undoes"):
            row["undoes"] = numbers[row["undoes"]]
        if ours := known.get(key(row)):
            primary = {column.name: ours[column.name] for column in table.primary_key}
            write: Any = update(table).filter_by(**primary)
        else:
            write = insert(table)
        numbers[number] = connection.scalar(write.values(row).returning(table.c[0]))
