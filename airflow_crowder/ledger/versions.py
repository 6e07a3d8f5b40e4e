"""The ledger's copy of the change log, from which a lost table and its entity ids are rebuilt."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import insert, select, update

from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.ledger.schema import versions


def file_sizes(ledger: Ledger) -> dict[int, int | None]:
    """List the stored versions in order, each with the size of its file if that has been written."""
    query = select(versions.c.version, versions.c.file_size).filter_by(job=ledger.job).order_by("version")
    with ledger.database.reading() as connection:
        return {row.version: row.file_size for row in connection.execute(query)}


def read_version(ledger: Ledger, version: int) -> pa.Table:
    with ledger.database.reading() as connection:
        stored = connection.scalar(select(versions.c.changes).filter_by(job=ledger.job, version=version))
    return unpacked(stored)


def add_version(ledger: Ledger, version: int, changes: pa.Table, file_size: int | None = None) -> None:
    row = {"version": version, "changes": packed(changes), "file_size": file_size}
    with ledger.database.writing() as connection:
        connection.execute(insert(versions).values(job=ledger.job, **row))


def packed(table: pa.Table) -> bytes:
    """Return a table as Parquet, to be stored in one cell."""
    stream = pa.BufferOutputStream()
    pq.write_table(table, stream, compression="zstd", use_dictionary=False, write_statistics=False)
    return stream.getvalue().to_pybytes()


def unpacked(stored: Any) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(stored)).read()


def note_file_size(ledger: Ledger, version: int, size: int) -> None:
    with ledger.database.writing() as connection:
        connection.execute(update(versions).filter_by(job=ledger.job, version=version).values(file_size=size))
