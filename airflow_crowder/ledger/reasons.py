"""The reasons that a language model gave. They are the only rows in the ledger that may quote a record."""

from collections.abc import Collection

from sqlalchemy import bindparam, delete, select

from airflow_crowder.core.questions import Reason
from airflow_crowder.core.records import RecordId
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.ledger.schema import reasons


def read_reasons(ledger: Ledger) -> dict[str, Reason]:
    """Return the reasons, by the key of their question."""
    with ledger.database.reading() as connection:
        return {
            row.question: Reason(row.reason, [RecordId(*record) for record in row.records])
            for row in connection.execute(select(reasons).filter_by(job=ledger.job))
        }


def erase_reasons(ledger: Ledger, records: Collection[RecordId]) -> None:
    """Delete each reason that could quote one of the ``records``."""
    gone = set(records)
    found = read_reasons(ledger) if gone else {}
    if keys := [{"key": key} for key, reason in found.items() if gone.intersection(reason.records)]:
        with ledger.changing() as connection:
            connection.execute(delete(reasons).filter_by(job=ledger.job, question=bindparam("key")), keys)
    if found:  # also when a killed erasure has deleted them already
        ledger.database.vacuum(reasons.name)
