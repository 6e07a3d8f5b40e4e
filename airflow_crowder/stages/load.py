"""Load the records, and compare them if they or the settings changed."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder import __version__
from airflow_crowder.model.questions import State
from airflow_crowder.model.records import Records, qualified_ids
from airflow_crowder.presets.base import Earlier
from airflow_crowder.stages.export import require_not_an_input
from airflow_crowder.stages.history import place
from airflow_crowder.stages.resources import Resources, Summary, committing, digest
from airflow_crowder.tables.locations import stamp
from airflow_crowder.tables.pair_files import read_labels, read_scores
from airflow_crowder.tables.sources import read_records

log = logging.getLogger(__name__)

_COMPARE_SETTINGS = {
    "preset",
    "fields",
    "kinds",
    "images",
    "rules",
    "source",
    "candidates",
    "similarity",
    "mapping",
    "threshold",
    "selector",
}


@committing
def load(resources: Resources) -> Summary:
    """Everything that can be wrong with the input shows before the first write."""
    job = resources.job
    require_not_an_input(job, job.published_location)
    input_stamp = stamp(job.input_locations)
    unkeyed = read_records(job)
    base = resources.snapshots.current()
    previous = resources.records(base) if base.parts else None
    records, next_key = _with_keys(unkeyed, previous, base.facts.get("next_key", 0))

    index = records.index
    content = digest(
        records.text.column_names,
        records.keys.tobytes(),
        b"".join(index["hash"].to_pylist()),
        index["origin"].to_pylist(),
    )
    labels = read_labels(job.labels.location, job.encoding, records) if job.labels else None
    scored = read_scores(job.pairs, job.encoding, records) if job.pairs else None
    scores = (scored[0].codes.tobytes(), scored[1].tobytes()) if scored else ()
    duplicate_free = [source.duplicate_free for source in job.sources]
    settings = digest(
        __version__,
        records.text.column_names,
        job.model_dump(include=_COMPARE_SETTINGS),
        duplicate_free,
        *scores,
    )
    facts: dict[str, Any] = {
        "stamp": input_stamp,
        "next_key": next_key,
        "records": digest(content, index["row"].to_numpy().tobytes()),
        "settings": settings,
        "compared": digest(settings, content),
        "labels": digest(labels.to_pydict()) if labels else None,
    }
    parts: dict[str, pa.Table] = {}
    if previous and facts["records"] == base.facts["records"]:
        records = previous
    else:
        parts |= {"index": index, "text": records.text}
    if labels and facts["labels"] != base.facts.get("labels"):
        parts["labels"] = labels
    if not job.crowd.outside:  # a platform that is down must not hold up the table
        resources.crowd(records)
    preset = resources.preset(records)
    facts["shown"] = job.show or list(dict.fromkeys([*preset.fields, *(job.images or ())]))
    if facts["compared"] != base.facts.get("compared"):
        earlier = None
        if previous and settings == base.facts["settings"]:
            earlier = Earlier(previous, resources.compared(base), records.unchanged_since(previous))
        compared = preset.compare(scored, earlier, resources.executor)
        parts |= compared
        facts |= {
            "compared_parts": list(compared),
            "pairs": len(parts["candidates"]),
            "trained": None,
            "model": None,
        }

    if previous and "index" in parts:
        answered = resources.ledger.questions(State.ANSWERED)
        if lost := int((place(answered, previous)[2] & ~place(answered, records)[2]).sum()):
            log.warning(
                "%d answers no longer bind: their records are gone, or what was shown has changed", lost
            )

    resources.ledger.register({"inputs": job.input_locations, "job": job.for_other_processes()})
    if any(base.facts.get(name) != fact for name, fact in facts.items()):
        base = resources.snapshots.commit(base, parts, facts)
    return {"records": len(records), "pairs": base.facts["pairs"], "changed": bool(parts)}


def _with_keys(records: Records, previous: Records | None, next_key: int) -> tuple[Records, int]:
    """The records in the order of their keys. New ones get keys by id, so the input's order never matters."""
    ids = qualified_ids(records.index)
    keys = np.full(len(records), -1, np.int64)
    if previous:
        found = pc.index_in(ids, value_set=qualified_ids(previous.index)).fill_null(-1).to_numpy()
        keys[found >= 0] = previous.keys[found[found >= 0]]
    by_id = pc.sort_indices(ids).to_numpy()
    new = by_id[keys[by_id] < 0]
    keys[new] = next_key + np.arange(len(new))
    order = np.argsort(keys)
    index = records.index.append_column("key", pa.array(keys))
    return Records(index.take(order), records.text.take(order)), next_key + len(new)
