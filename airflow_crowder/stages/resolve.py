"""Resolve the records into entities, keeping the ids of the last result."""

import numpy as np
import pyarrow as pa

from airflow_crowder.matching.entity_ids import NO_ENTITY, carry_over
from airflow_crowder.model.arrays import Ints
from airflow_crowder.stages.resources import Resources, Summary, committing, digest
from airflow_crowder.stages.train import trained
from airflow_crowder.store.snapshots import Snapshot


@committing
def resolve(resources: Resources) -> Summary:
    snapshot = trained(resources)
    facts = snapshot.facts
    inputs = digest(facts["trained"], facts["records"])
    if facts.get("resolved") == inputs:
        return facts["result"]

    records = resources.records(snapshot)
    compared, history = resources.compared(snapshot), resources.book(snapshot).history
    labels, estimate, links, kept = resources.preset(records).resolve(
        compared, history, facts["model"], resources.executor
    )
    previous = _published_ids(resources, snapshot, records.keys)
    entity_ids, next_id = carry_over(labels, previous, facts.get("published_next_id", NO_ENTITY + 1))
    confidence = estimate.confidence.round(4) if estimate else pa.nulls(len(records), pa.float64())
    result = {
        "records": len(records),
        "entities": len(np.unique(labels)),
        "estimated_f1": round(estimate.f1, 4) if estimate else None,
        "estimated_f1_interval": [round(estimate.low, 4), round(estimate.high, 4)] if estimate else None,
        **facts["trained_on"],
        "assignment": digest(records.keys.tobytes(), entity_ids.tobytes()),
    }
    parts = {
        **kept,
        "entities": pa.table({"key": records.keys, "entity_id": entity_ids, "confidence": confidence}),
        "links": links,
        "resolved_index": snapshot.parts["index"],
        "resolved_text": snapshot.parts["text"],
    }
    names = list(dict.fromkeys([*facts["compared_parts"], *kept]))
    resources.snapshots.commit(
        snapshot, parts, {"resolved": inputs, "result": result, "next_id": next_id, "compared_parts": names}
    )
    return result


def _published_ids(resources: Resources, snapshot: Snapshot, keys: Ints) -> Ints:
    """Ids carry over from what users last saw, so a result that was never published leaves no trace."""
    if "published_entities" not in snapshot.parts:
        return np.full(len(keys), NO_ENTITY)
    published = resources.snapshots.read(snapshot, "published_entities")
    old_keys = published["key"].to_numpy()
    at = np.searchsorted(old_keys, keys).clip(max=len(old_keys) - 1)
    return np.where(old_keys[at] == keys, published["entity_id"].to_numpy()[at], NO_ENTITY)
