"""Publish ``id -> entity_id``."""

from collections.abc import Mapping
from typing import Any

from airflow_crowder.errors import InputError
from airflow_crowder.stages.export import entity_table
from airflow_crowder.stages.resources import Resources, Summary, committing, digest
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.write import write_table

_POINTS = 200


@committing
def publish(resources: Resources) -> Summary:
    """Commits before it writes the table, so an id that users have seen is never handed out again."""
    job, file = resources.job, locate(resources.job.published_location)
    snapshot = resources.loaded()
    parts, facts = snapshot.parts, snapshot.facts
    if "entities" not in parts:
        raise InputError(f"The job {job.name!r} has no result yet. Run its resolve stage first.")
    if parts.get("published_entities") != parts["entities"]:
        snapshot = resources.snapshots.commit(
            snapshot,
            {
                "published_entities": parts["entities"],
                "published_links": parts["links"],
                "published_index": parts["resolved_index"],
                "published_text": parts["resolved_text"],
            },
            {
                "published": facts["result"],
                "published_next_id": facts["next_id"],
                "progress": _progress(facts),
            },
        )
    written = digest(parts["entities"], file.path, job.id)
    if facts.get("written") != written or not file.info.is_file:
        write_table(entity_table(resources, snapshot, with_fields=False), file)
        resources.snapshots.commit(snapshot, {}, {"written": written})
    return {**facts["result"], "location": file.path}


def _progress(facts: Mapping[str, Any]) -> list[list[float]]:
    """Answers, estimated F1 and its interval, for the results so far. Older points are thinned."""
    result = facts["result"]
    points = [point for point in facts.get("progress", []) if point[0] < result["answers"]]
    if result["estimated_f1"] is not None:
        points.append([result["answers"], result["estimated_f1"], *result["estimated_f1_interval"]])
    return points[:-1:2] + points[-1:] if len(points) > _POINTS else points
