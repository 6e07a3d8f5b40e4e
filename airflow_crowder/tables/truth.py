"""Truth files. Only the simulated crowd and evaluation may read one."""

import pyarrow as pa

from airflow_crowder.errors import InputError
from airflow_crowder.model.arrays import Ints
from airflow_crowder.model.records import RecordId, Records
from airflow_crowder.tables.read import read_tables


def read_truth(location: str, records: Records) -> Ints:
    """A number per record for its true entity, or -1 where the file does not list the record.

    The file has the columns ``id`` and ``entity``, and ``source`` if the job has named sources.
    """
    named_sources = records.has_named_sources
    entity_of: dict[RecordId, str] = {}
    for table in read_tables(location, id_column="entity", encoding="utf-8-sig", setting="the truth's path"):
        ids, entities = (table.required(name, "the truth format").to_pylist() for name in ("id", "entity"))
        sources = (
            table.required("source", "the truth format").to_pylist() if named_sources else [""] * len(ids)
        )
        for row, (record, entity) in enumerate(zip(map(RecordId, sources, ids), entities, strict=True)):
            if entity_of.setdefault(record, entity) != entity:
                raise InputError(f"{table.place(row)}: {str(record)!r} is in two entities. Keep one row.")
    entities = pa.array([entity_of.get(record) for record in records.ids], pa.string())
    return entities.dictionary_encode().indices.fill_null(-1).to_numpy()
