"""The published result, as a table for users."""

import numpy as np
import pyarrow as pa

from airflow_crowder.core.arrays import order_by
from airflow_crowder.core.errors import InputError
from airflow_crowder.results.copies import noting_copy
from airflow_crowder.results.golden import golden_table
from airflow_crowder.results.representatives import representatives
from airflow_crowder.runtime.resources import Resources, restartable
from airflow_crowder.store.snapshots import Snapshot
from airflow_crowder.store.stored_records import StoredRecords
from airflow_crowder.tables.column_types import ALL_TEXT, typed, types_for
from airflow_crowder.tables.formulas import without_formulas
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.text_table import column_key, free_name
from airflow_crowder.tables.write import write_table


@restartable
def export(
    resources: Resources,
    to: str | None = None,
    *,
    representative: bool = False,
    golden: bool = False,
    provenance: bool = False,
) -> pa.Table:
    """Return a row per record, in the order of the input, with its entity and its fields.

    :param to: A file to write it to. Only a Parquet file keeps the types of a Parquet input's columns.
    :param representative: Whether to add the column ``is_representative``.
    :param golden: Whether to return a row per entity instead.
    :param provenance: Whether golden records name the record that each value came from.
    """
    if golden and representative:
        raise InputError("Golden records have no representative. Ask for one of the two.")
    if provenance and not golden:
        raise InputError("Only golden records have a provenance. Ask for them too.")
    snapshot = published(resources)
    types = types_for(locate(to).name if to else None, snapshot.state.types)
    if golden:
        table = golden_table(resources, snapshot, provenance=provenance, types=types)
    else:
        table = entity_table(
            resources, snapshot, with_fields=True, representative=representative, types=types
        )
    if to:
        with noting_copy(resources, to) as file:
            write_table(without_formulas(table, file), file)
    return table


def published(resources: Resources) -> Snapshot:
    """Return the current snapshot, or raise ``InputError`` if the job has published nothing."""
    snapshot = resources.snapshots.current()
    if not snapshot.state.published:
        raise InputError(f"The job {resources.job.name!r} has published nothing yet. Run it first.")
    return snapshot


def entity_table(
    resources: Resources,
    snapshot: Snapshot,
    *,
    with_fields: bool = False,
    representative: bool = False,
    types: pa.Schema = ALL_TEXT,
) -> pa.Table:
    """Build the published table, in the order of the input. An input column whose name is taken gets a prefix."""
    records = StoredRecords(resources.snapshots, snapshot, "published_")
    entities, index = resources.snapshots.read(snapshot, "published_entities"), records.index
    entity = entities["entity_id"].to_numpy()
    ours = {
        "entity_id": entity,
        "entity_size": np.bincount(entity)[entity],
        "confidence": entities["confidence"],
    }
    if representative:
        shown = [records.text[name] for name in snapshot.state.shown if name in records.columns]
        ours["is_representative"] = representatives(entity, shown, records.keys)
    ids = [("source", index["source"])] if records.has_named_sources else []
    ids.append((resources.job.id, index["id"]))
    fields = list(zip(records.columns, records.text.columns, strict=True)) if with_fields else []

    taken = set(map(column_key, ours))
    table = pa.table(
        {free_name(name, taken): typed(values, types, name) for name, values in ids}
        | ours
        | {free_name(name, taken): typed(values, types, name) for name, values in fields}
    )
    row = index["row"].to_numpy()
    return table if (np.diff(row) > 0).all() else table.take(order_by(row))
