"""The stage that publishes ``id -> entity_id``, a log of what changed, and the golden records."""

from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa

from airflow_crowder.core.errors import InputError
from airflow_crowder.ingest.guard import acceptance_code, hold_back, mass_move
from airflow_crowder.ledger.versions import add_version
from airflow_crowder.results.change_log import complete_log, replay, write_log
from airflow_crowder.results.changes import Assignment, Changes
from airflow_crowder.results.departures import departures_after
from airflow_crowder.results.export import entity_table, export
from airflow_crowder.results.golden import golden_digest
from airflow_crowder.runtime.resources import Resources, Summary, committing, digest
from airflow_crowder.store.snapshots import Part, Snapshot
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.write import write_table

_PARTS = {"entities": "entities", "links": "links", "index": "resolved_index", "text": "resolved_text"}


@committing
def publish(resources: Resources) -> Summary:
    """Publish the last result. It is committed before it is written, so no id is ever handed out twice."""
    job, file, snapshot = resources.job, locate(resources.job.published_location), resources.loaded()
    if "entities" not in snapshot.parts:
        raise InputError(f"The job {job.name!r} has no result yet. Run its resolve stage first.")
    latest, logged = complete_log(resources, snapshot), dict[int, pa.Table]()
    if snapshot.parts.get("published_entities") != snapshot.parts["entities"]:
        snapshot, logged[latest + 1] = _commit(resources, snapshot, latest)
    write_log(resources, logged)

    state, golden = snapshot.state, locate(job.golden_output) if job.golden_output else None

    def written() -> str:
        more = (golden.path, golden.info.size, golden_digest(job, state), state.types) if golden else ()
        return digest(snapshot.parts["entities"], file.path, job.id, file.info.size, *more)

    if state.written != written():
        write_table(entity_table(resources, snapshot), file)
        if golden:
            export(resources, job.golden_output, golden=True)
        resources.snapshots.commit(snapshot, {}, replace(state, written=written()))
    log = locate(job.change_log_location(state.version))
    summary = {**asdict(state.applied), "location": str(file), "version": state.version, "changes": str(log)}
    return summary | ({"golden_location": str(golden), "golden": golden_digest(job, state)} if golden else {})


@committing
def clear_input(resources: Resources) -> None:
    """Hold back a suspect input as ``publish`` would, but publish nothing. Answers may then move any records."""
    snapshot = resources.loaded()
    before, now = snapshot.state.published_from, snapshot.state.resolved_from
    if now and now.content not in (before and before.content, snapshot.state.cleared):
        _explained_changes(resources, snapshot)
        resources.snapshots.commit(snapshot, {}, replace(snapshot.state, cleared=now.content))


def _commit(resources: Resources, snapshot: Snapshot, latest: int) -> tuple[Snapshot, pa.Table]:
    snapshots, state = resources.snapshots, snapshot.state
    changes = _explained_changes(resources, snapshot)
    resolved = changes.after
    log = changes.log(latest + 1)
    parts: dict[str, Part] = {f"published_{name}": snapshot.parts[part] for name, part in _PARTS.items()}
    # Snapshots of 0.1.0 may hold a part "log", which the ledger has by now.
    parts |= {"departures": departures_after(resources, snapshot, resolved, log), "log": None}
    if state.renumbered:  # the log's readers know records by the ids that they last saw
        log = Changes.by_id(replay(resources.ledger), resolved).log(latest + 1)
    state = replace(
        state,
        published=state.result,
        published_from=state.resolved_from,
        published_next_id=state.next_id,
        version=latest + bool(len(log)),
        renumbered=False,
        cleared=None,
    )
    snapshot = snapshots.commit(snapshot, parts, state)
    if len(log):
        add_version(resources.ledger, state.version, log)
    return snapshot, log


def _explained_changes(resources: Resources, snapshot: Snapshot) -> Changes:
    """Return what the last result changes, but hold back new input that moves many records.

    New settings, or answers alone, may move any number.
    """
    snapshots, state = resources.snapshots, snapshot.state
    entity = snapshots.read(snapshot, "entities")["entity_id"].to_numpy()
    resolved = Assignment(snapshots.read(snapshot, "resolved_index"), entity)
    changes = Changes.by_key(Assignment.published(snapshots, snapshot), resolved)
    before, now = state.published_from, state.resolved_from
    if (
        not before
        or not now
        or now.content in (before.content, state.cleared)
        or before.settings != now.settings
    ):
        return changes
    if state.accepted != acceptance_code(now.content) and len(changes.moved):
        answered = np.empty(0, int)
        if state.applied.heard != state.trained_on.heard and now.content == state.content:
            history = resources.feedback(snapshot).history
            pairs = history.votes.pairs, history.decisions.pairs
            answered = np.concatenate([end for some in pairs for end in (some.left, some.right)])
        for reason in mass_move(changes, answered):
            hold_back(resources.ledger, reason, now.content)
    return changes
