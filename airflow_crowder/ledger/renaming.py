"""Changing the ids by which the ledger knows records, so that answers stay with their records."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, delete, insert, select, update

from airflow_crowder.core.records import RecordId
from airflow_crowder.ledger.schema import decisions, forgotten, jobs, questions, reasons, spot_checks


def rename_records(
    connection: Connection, job: str, renamed: Callable[[Sequence[RecordId]], list[RecordId]]
) -> None:
    """Put ``renamed(ids)`` in place of the ids in questions, decisions, samples, reasons and erasures."""
    connection.execute(update(jobs).filter_by(name=job).values(revision=jobs.c.revision + 1))
    for table in (questions, decisions, spot_checks):
        for side in ("left", "right"):
            rows = connection.execute(
                select(*table.c["number", f"{side}_source", f"{side}_id"]).filter_by(job=job)
            ).all()
            for (number, _, old), new in zip(
                rows, renamed([RecordId(*row[1:]) for row in rows]), strict=True
            ):
                if new.id != old:
                    connection.execute(update(table).filter_by(number=number).values({f"{side}_id": new.id}))
    quoting = connection.execute(select(*reasons.c["question", "records"]).filter_by(job=job)).all()
    new_ids = iter(renamed([RecordId(*record) for row in quoting for record in row.records]))
    for key, before in quoting:
        if (after := [list(next(new_ids)) for _ in before]) != before:
            connection.execute(update(reasons).filter_by(job=job, question=key).values(records=after))
    gone = connection.execute(delete(forgotten).filter_by(job=job).returning(forgotten)).all()
    for row, new in zip(gone, renamed([RecordId(row.source, row.id) for row in gone]), strict=True):
        connection.execute(insert(forgotten).values(row._asdict() | {"id": new.id}))
