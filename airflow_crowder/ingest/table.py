"""Load a table that may have changed anywhere since the last run."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, compress

import numpy as np
from sqlalchemy import Connection

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import State
from airflow_crowder.core.records import Records, positions_of
from airflow_crowder.core.spool import blocks, picked, spooled
from airflow_crowder.core.threads import meanwhile
from airflow_crowder.ingest import intake
from airflow_crowder.ingest.guard import acceptance_code, blank_columns, hold_back, missing_records
from airflow_crowder.ingest.record_ids import Identification
from airflow_crowder.ingest.renaming import Renaming
from airflow_crowder.ledger.erasure import add_fingerprints
from airflow_crowder.ledger.known_rows import write_known_rows
from airflow_crowder.ledger.ledger import OPEN, Ledger
from airflow_crowder.presets.base import Earlier
from airflow_crowder.runtime.history import place
from airflow_crowder.runtime.resources import Resources, Summary, digest
from airflow_crowder.store.snapshots import Snapshot
from airflow_crowder.store.stored_records import StoredRecords
from airflow_crowder.tables.column_types import encoded
from airflow_crowder.tables.locations import stamp
from airflow_crowder.tables.pair_files import read_labels, read_scores
from airflow_crowder.tables.sources import read_records
from airflow_crowder.text.fingerprints import fingerprint

log = logging.getLogger(__name__)


def load_table(resources: Resources, accept: str | None) -> Summary:
    """Read the table, compare what is new in it, and commit. Any fault of the input shows before that."""
    job, ledger, input_stamp = resources.job, resources.ledger, stamp(resources.job.input_locations)
    base = resources.snapshots.current()
    stored = resources.records(base) if "index" in base.parts else None
    published: Records | None = (
        StoredRecords(resources.snapshots, base, "published_") if "published_index" in base.parts else None
    )
    # A record that one broken input lacked gets its key back, and with it its entity.
    lags = base.parts.get("index") != base.parts.get("published_index")
    found = read_records(job, intake.sources_with_ids(stored, base.state))
    state = replace(base.state, generated_ids=found.generated, types=encoded(found.types))
    identified = Identification(ledger, base, found, stored, published)
    records, renaming = identified.records, identified.renaming
    previous, published = renaming.of_records(stored), renaming.of_records(published)
    intake.warn_of_forgotten(identified.left_out)
    if not len(records):
        raise InputError("`records` has no record but forgotten ones. Add others.")
    state = replace(state, left_out=len(identified.left_out))
    known = [earlier for earlier in (previous, published if lags else None) if earlier]
    records, next_key = intake.with_keys(records, known, state.next_key)
    records = _by_key(records)
    del found, identified.records  # the unsorted copies

    content, accepted = intake.content_of(records), accept or state.accepted
    if published and (renaming or content != state.content) and accepted != acceptance_code(content):
        expected = published.filter(~published.among(identified.forgotten))
        for reason in chain(
            identified.doubts,
            missing_records(expected, records, were_batches=state.batches is not None),
            blank_columns(expected, records, intake.watched_columns(job, state)),
            _stale_labels(resources, base) if renaming.renumbered and stored else (),
        ):
            hold_back(ledger, reason, content)

    scored = read_scores(job.pairs, job.encoding, records) if job.pairs else None
    scores = (scored[0].codes.tobytes(), scored[1].tobytes()) if scored else ()
    settings = intake.compare_settings(job, records.columns, *scores)
    arrangement = digest(content, records.index["row"].to_numpy().tobytes())
    if previous and not renaming and arrangement == state.records:
        records = previous
    else:
        known_rows = meanwhile(partial(identified.known_rows, records.index))
    parts, state = intake.with_labels_and_fields(resources, state, records)
    state = replace(
        state,
        stamp=input_stamp,
        next_key=next_key,
        content=content,
        accepted=accepted,
        records=arrangement,
        settings=intake.compare_settings(job),
        compared_under=settings,
        compared=digest(settings, content),
        batches=None,
    )
    summary, position = {"added": len(records), "changed": 0, "deleted": 0}, np.full(len(records), -1)
    if previous:
        position = records.unchanged_since(previous)
        summary = _differences(previous, records, position)
    new = {} if records is previous else {"index": records.index, "text": records.text}
    parts |= new
    if state.compared != base.state.compared:
        earlier = None
        if previous and settings == base.state.compared_under:
            earlier = Earlier(previous, resources.compared(base), position)
        with resources.snapshots.unless_superseded(base.name), resources.writing_ahead(base, new):
            compared = resources.preset(records).compare(scored, earlier, resources.executor)
        tables, state = intake.with_comparison(state, compared)
        parts |= tables

    resources.register()
    if stored and (summary["changed"] or summary["deleted"]):
        _check_answers(ledger, stored, records, renaming)
    if renaming:
        parts, state = renaming.in_snapshot(resources, base, parts, state)

    def in_ledger(connection: Connection) -> None:
        write_known_rows(connection, job.name, known_rows())
        if renaming:
            renaming.in_ledger(connection, job.name)

    if state != base.state or renaming:
        base = resources.snapshots.commit(base, parts, state, in_ledger if new else None)
    add_fingerprints(ledger, identified.fingerprints)
    return {"records": len(records), **summary, "left_out": state.left_out, "pairs": base.state.pairs}


def _by_key(records: Records) -> Records:
    order, text = np.argsort(records.keys), records.text
    parts = (picked(text, order[rows]) for rows in blocks(len(order), text.nbytes))
    return Records(records.index.take(order), spooled(parts))


def _differences(previous: Records, records: Records, position: Ints) -> Summary:
    kept = int((positions_of(records.keys, previous.keys) >= 0).sum())
    changed = kept - int((position >= 0).sum())
    return {"added": len(records) - kept, "changed": changed, "deleted": len(previous) - kept}


def _stale_labels(resources: Resources, base: Snapshot) -> Iterator[str]:
    """Yield a reason to hold a renumbered input back if the labels file has not changed with it."""
    if labels := resources.job.labels:
        found = read_labels(labels.location, resources.job.encoding, resources.records(base))
        if len(found) and digest(found.to_pydict()) == base.state.labels:
            yield f"the rows have new numbers, but {labels.location} still names them by the old ones"


def _check_answers(ledger: Ledger, previous: Records, records: Records, renaming: Renaming) -> None:
    """Warn of answers that the new input voids."""
    questions = ledger.questions(State.ANSWERED, *OPEN)
    left, right, binds = place(questions, previous)
    # Release 0.1.0 hashed a cell only as it was spelled, so the text is hashed again before it goes.
    texts = (previous.text_at(side[binds], previous.columns) for side in (left, right))
    bound = list(compress(questions, binds))
    questions = [
        replace(q, left_shown=_refreshed(q.left_shown, one), right_shown=_refreshed(q.right_shown, other))
        for q, one, other in zip(bound, *texts, strict=True)
    ]
    ledger.update_fingerprints([new for new, old in zip(questions, bound, strict=True) if new != old])
    answered = [question for question in questions if question.state == State.ANSWERED]
    ends = (renaming([getattr(q, side) for q in answered]) for side in ("left", "right"))
    renamed = [replace(q, left=one, right=other) for q, one, other in zip(answered, *ends, strict=True)]
    if lost := int((~place(renamed, records)[2]).sum()):
        log.warning("%d answers no longer bind: their records are gone, or what was shown has changed", lost)


def _refreshed(shown: Mapping[str, str], text: Mapping[str, str]) -> dict[str, str]:
    new = {name: fingerprint(text[name]) for name in shown if name in text}
    return {name: new[name] if new.get(name, "").startswith(old) else old for name, old in shown.items()}
