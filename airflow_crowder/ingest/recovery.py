"""Repairing a job whose workspace has lost files, or whose ledger was restored from another moment."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.core.questions import State
from airflow_crowder.core.records import Records
from airflow_crowder.ingest.intake import with_keys
from airflow_crowder.ledger.erasure import forgotten_ids
from airflow_crowder.ledger.workspace_copy import complete_from_copy
from airflow_crowder.results.change_log import complete_log, logged_versions, replay
from airflow_crowder.runtime.resources import Resources
from airflow_crowder.store.snapshots import Part, Snapshot
from airflow_crowder.store.state import JobState
from airflow_crowder.store.stored_records import StoredRecords
from airflow_crowder.tables.locations import locate

log = logging.getLogger(__name__)

_PUBLISHED = [f"published_{name}" for name in ("index", "text", "entities", "links")]


def recover(resources: Resources) -> None:
    """Make the snapshot whole and in step with the ledger. Call it under the snapshot's lock.

    It keeps the stored records that can be read, and the entity ids. The next stages derive the rest again.
    """
    snapshots = resources.snapshots
    if not resources.ledger.entry():
        return
    complete_from_copy(resources.ledger, locate(resources.job.folder))
    found, behind = snapshots.newest_readable()
    damaged, old = snapshots.damaged_files(found), found.state
    if any(damaged.intersection(found.parts.get(part, ())) for part in _PUBLISHED):
        old = replace(old, published=None)
        found = replace(found, parts={k: v for k, v in found.parts.items() if k not in _PUBLISHED})
    version = complete_log(resources, found)
    if not damaged and not behind and version == old.version:
        if behind is not None:
            snapshots.commit(found, {}, old)
        return

    log.warning("The workspace is incomplete or out of date. It is rebuilt, with its answers and entity ids")
    parts, state = _stored_records(found, damaged, is_outdated=bool(behind))
    state = replace(state, version=version, published_next_id=old.published_next_id, progress=old.progress)
    if old.published and not behind and version == old.version:
        parts |= {part: found.parts[part] for part in _PUBLISHED}
        state = replace(
            state, published=old.published, published_from=old.published_from, renumbered=old.renumbered
        )
    elif version:
        known = [StoredRecords(snapshots, replace(found, parts=parts))] if parts else []
        logged, state = _published_from_log(resources, known, state)
        parts |= logged
    snapshots.commit(replace(found, parts={}), parts, state)
    for tier in resources.job.tiers:
        if behind and tier.kind == "spreadsheet" and not tier.model_dump().get("folder"):
            _empty_old_sheets(resources, tier)


def _empty_old_sheets(resources: Resources, tier: CrowdSettings) -> None:
    """Empty the rows of restored sheets, which may hold forgotten text or answers that were since corrected."""
    ledger, forgotten = resources.ledger, forgotten_ids(resources.ledger)
    done = [
        q
        for q in ledger.questions()
        if q.state == State.ANSWERED or q.left in forgotten or q.right in forgotten
    ]
    with ledger.lock("crowd"):
        for copy in tier.connect(resources.job, None).erase(done):
            log.warning("%s was restored with the workspace, and may hold outdated answers", copy)


def _stored_records(
    found: Snapshot, damaged: set[str], *, is_outdated: bool
) -> tuple[dict[str, Any], JobState]:
    """Keep the records' files that are whole. A stream's may be the only copy of its old batches."""
    old = found.state
    files = zip(found.parts.get("index", ()), found.parts.get("text", ()), strict=True)
    whole = [pair for pair in files if not damaged.intersection(pair)]
    # An outdated table may have other ids than those that the ledger's answers go by.
    if not whole or (is_outdated and old.batches is None):
        return {}, JobState()
    lost = len(whole) < len(found.parts["index"])
    state = JobState(
        content=old.content,
        accepted=old.accepted,
        next_key=old.next_key,
        fields=old.fields,
        shown=old.shown,
        types=old.types,
        generated_ids=old.generated_ids,
        batches={} if lost else old.batches,  # so that every batch is looked at again
    )
    return dict(zip(("index", "text"), zip(*whole, strict=True), strict=True)), state


def _published_from_log(
    resources: Resources, known: list[StoredRecords], state: JobState
) -> tuple[dict[str, Part], JobState]:
    """Stand in for the published table with its ids alone, which is all that the next result needs."""
    ids, entity = replay(resources.ledger)
    rows = np.arange(len(ids))
    columns = {"origin": ids["source"], "row": rows, "hash": np.zeros(len(ids), np.uint64)}
    index = pa.table({"source": ids["source"], "id": ids["id"]} | columns)
    records, next_key = with_keys(
        Records(index, pa.table({"": pa.repeat("", len(ids))})), known, state.next_key
    )
    highest = max(pc.max(changes["entity_id"]).as_py() or 0 for changes in logged_versions(resources.ledger))
    parts: dict[str, Part] = {
        "published_index": records.index,
        "published_text": records.text,
        "published_entities": pa.table({"key": records.keys, "entity_id": entity}),
    }
    return parts, replace(
        state, next_key=next_key, published_next_id=max(state.published_next_id, highest + 1)
    )
