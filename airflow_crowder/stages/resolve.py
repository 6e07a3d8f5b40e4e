"""Resolve the records into entities, keeping the ids of the last result."""

from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa

from airflow_crowder.clustering.entity_ids import carry_over
from airflow_crowder.results.changes import Assignment
from airflow_crowder.results.departures import former_ids
from airflow_crowder.runtime.resources import Resources, Summary, committing, digest
from airflow_crowder.stages.train import trained
from airflow_crowder.store.snapshots import Part
from airflow_crowder.store.state import Provenance, ResultSummary

_POINTS = 200


@committing
def resolve(resources: Resources) -> Summary:
    """Cluster the records, give the clusters their entity ids, and return the result's figures."""
    snapshot = trained(resources)
    state = snapshot.state
    inputs = digest(state.trained, state.records)
    if state.result and state.resolved == inputs:
        return asdict(state.result)

    records = resources.records(snapshot)
    compared, history = resources.compared(snapshot), resources.feedback(snapshot).history
    found = resources.preset(records).resolve(compared, history, state.model or {}, resources.executor)
    previous, estimate = (
        Assignment.published(resources.snapshots, snapshot).entities_of(records.keys),
        found.estimate,
    )
    entity_ids, next_id = carry_over(
        found.labels, previous, state.published_next_id, former_ids(resources, snapshot, records)
    )
    confidence = estimate.confidence.round(4) if estimate else pa.nulls(len(records), pa.float64())
    result = ResultSummary(
        **asdict(state.trained_on),
        records=len(records),
        entities=int(np.count_nonzero(np.bincount(found.labels))),
        waiting_merges=found.waiting_merges,
        assignment=digest(records.keys.tobytes(), entity_ids.tobytes(), *filter(None, [state.renamings])),
    )
    if estimate and len(history.tested):  # or the model would only be vouching for itself
        result = replace(
            result,
            estimated_f1=round(estimate.f1, 4),
            estimated_f1_interval=[round(estimate.low, 4), round(estimate.high, 4)],
            estimated_precision=round(estimate.precision, 4),
            estimated_recall=round(estimate.recall, 4),
        )
    entities = {"key": records.keys, "entity_id": entity_ids, "confidence": confidence}
    if found.stands_for is not None:
        entities["stands_for"] = found.stands_for
    parts: dict[str, Part] = {
        **found.kept,
        "entities": pa.table(entities),
        "links": found.links,
        "resolved_index": snapshot.parts["index"],
        "resolved_text": snapshot.parts["text"],
    }
    settings = digest((state.settings, state.labels, state.trained_under))
    state = replace(
        state,
        resolved=inputs,
        resolved_from=Provenance(str(state.content), settings, resources.job.streams),
        result=result,
        next_id=next_id,
        progress=_progress(state.progress, result),
        compared_parts=list(dict.fromkeys([*state.compared_parts, *found.kept])),
    )
    resources.snapshots.commit(snapshot, parts, state)
    return asdict(result)


def _progress(earlier: list[list[int | float]], result: ResultSummary) -> list[list[int | float]]:
    """Add a result's point to the curve of estimated F1 against answers, and thin the older ones."""
    points = [point for point in earlier if point[0] < result.answers]
    if result.estimated_f1 is not None:
        points.append([result.answers, result.estimated_f1, *(result.estimated_f1_interval or ())])
    return points[:-1:2] + points[-1:] if len(points) > _POINTS else points
