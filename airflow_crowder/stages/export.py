"""The published result, as a table for users."""

import numpy as np
import pyarrow as pa

from airflow_crowder.errors import InputError
from airflow_crowder.job import Job
from airflow_crowder.stages.resources import Resources, restartable
from airflow_crowder.store.snapshots import Snapshot
from airflow_crowder.tables.locations import locate, matches
from airflow_crowder.tables.text_table import column_key
from airflow_crowder.tables.write import write_table


@restartable
def export(resources: Resources, to: str | None = None) -> pa.Table:
    """A row per record, in the order of the input, with its entity and its fields."""
    table = entity_table(resources, published(resources), with_fields=True)
    if to:
        require_not_an_input(resources.job, to)
        write_table(table, locate(to))
    return table


def published(resources: Resources) -> Snapshot:
    snapshot = resources.snapshots.current()
    if "published" not in snapshot.facts:
        raise InputError(f"The job {resources.job.name!r} has published nothing yet. Run it first.")
    return snapshot


def entity_table(resources: Resources, snapshot: Snapshot, *, with_fields: bool) -> pa.Table:
    index = resources.snapshots.read(snapshot, "published_index")
    entities = resources.snapshots.read(snapshot, "published_entities")
    _, entity, sizes = np.unique(entities["entity_id"].to_numpy(), return_inverse=True, return_counts=True)
    ours = {
        "entity_id": entities["entity_id"],
        "entity_size": sizes[entity],
        "confidence": entities["confidence"],
    }
    ids = [("source", index["source"])] if index["source"][0].as_py() else []
    ids.append((resources.job.id, index["id"]))
    fields = []
    if with_fields:
        text = resources.snapshots.read(snapshot, "published_text")
        fields = list(zip(text.column_names, text.columns, strict=True))

    taken = set(map(column_key, ours))

    def free(name: str) -> str:
        while column_key(name) in taken:
            name = f"input_{name}"
        taken.add(column_key(name))
        return name

    columns = (
        {free(name): values for name, values in ids} | ours | {free(name): values for name, values in fields}
    )
    return pa.table(columns).take(np.argsort(index["row"].to_numpy()))


def require_not_an_input(job: Job, location: str) -> None:
    truth = getattr(job.crowd, "truth", None)
    for source in [*job.input_locations, *([truth] if truth else [])]:
        if matches(locate(location), source):
            raise InputError(
                f"{location}: the job reads {source}, so it cannot write here. Choose another place."
            )
