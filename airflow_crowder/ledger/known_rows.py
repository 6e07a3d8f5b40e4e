"""The ledger's hash of each row whose id does not identify it, by which the row is known without the workspace."""

from collections.abc import Mapping
from typing import Literal

import pyarrow as pa
from sqlalchemy import Connection, delete, insert, select

from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.ledger.schema import known_rows
from airflow_crowder.ledger.versions import packed, unpacked

ROWS = pa.schema({"source": pa.string(), "id": pa.string(), "row": pa.int64(), "hash": pa.uint64()})
Kind = Literal["present", "departed"]


def read_known_rows(ledger: Ledger, kind: Kind) -> pa.Table:
    """Return the rows of the last input (``present``), or those that earlier inputs had (``departed``)."""
    if not ledger.database.exists():
        return ROWS.empty_table()
    with ledger.database.reading() as connection:
        stored = connection.scalar(select(known_rows.c.rows).filter_by(job=ledger.job, kind=kind))
    return unpacked(stored) if stored else ROWS.empty_table()


def packed_rows(index: pa.Table) -> bytes | None:
    """Return rows as they are stored. That takes too long for a large table to be done in a transaction."""
    return packed(index.select(ROWS.names)) if len(index) else None


def write_known_rows(connection: Connection, job: str, known: Mapping[Kind, bytes | None]) -> None:
    for kind, rows in known.items():
        connection.execute(delete(known_rows).filter_by(job=job, kind=kind))
        if rows:
            connection.execute(insert(known_rows).values(job=job, kind=kind, rows=rows))
