"""Erase records' text from all that the job has written, and leave the records out from then on."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.config.settings import inside
from airflow_crowder.core.errors import CrowderError, InputError
from airflow_crowder.core.questions import Question
from airflow_crowder.core.records import RecordId, Records
from airflow_crowder.ingest import intake
from airflow_crowder.ingest.record_ids import row_fingerprints
from airflow_crowder.ingest.recovery import recover
from airflow_crowder.ledger import erasure
from airflow_crowder.ledger.erasure import add_fingerprints, copies_written, forgotten_ids, mark_forgotten
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.ledger.reasons import erase_reasons, read_reasons
from airflow_crowder.ledger.workspace_copy import save_copy
from airflow_crowder.pipeline.rounds import refresh
from airflow_crowder.results.copies import delete_drafts, erase_from_copies, held_by_copies
from airflow_crowder.runtime.open_questions import withdraw
from airflow_crowder.runtime.resources import Resources, Summary, committing, restartable
from airflow_crowder.stages.collect import collect_if_possible
from airflow_crowder.stages.load import load
from airflow_crowder.store.snapshots import Part, Snapshot
from airflow_crowder.store.stored_records import StoredRecords
from airflow_crowder.tables.locations import locate

_STAGES = ("", "resolved_", "published_")


def forget(resources: Resources, names: Sequence[str], tables: Collection[str] = ()) -> Summary:
    """Erase the records with these ids. It is safe to run again, and then finishes what it can.

    :param tables: The databases' tables whose rows the caller will replace.
    :return: Their number, and under ``out_of_reach`` the copies that are left.
    """
    job, ledger = resources.job, resources.ledger
    records = [RecordId.parse(name, named_sources=isinstance(job.records, list)) for name in names]
    committing(recover)(resources)
    _require_known(resources, dict(zip(names, records, strict=True)))
    collect_if_possible(resources)  # while the questions still stand on their platform
    _blank(resources, records)
    left = [f"The job's input, if it still has the record: {location}" for location in job.record_locations]
    own_folders = [folder for tier in job.tiers if (folder := getattr(tier, "folder", None))]
    with ledger.lock("crowd"):
        erase_reasons(ledger, records)  # under this lock, no call that has their text is in flight
        for folder in [*own_folders, inside(job.folder, "questions")]:
            delete_drafts(locate(folder))
        asked = ledger.questions()
        left += _erase_from_crowds(resources, [q for q in asked if {q.left, q.right} & set(records)])
    to_models = {q.key: q.tier for q in asked if q.crowd == "llm"}  # any record may have gone as an example
    to_models |= {vote.question: vote.worker for vote in ledger.votes() if vote.question in to_models}
    left += [f"Whatever the host of the model {name} has kept" for name in sorted(set(to_models.values()))]
    left += erase_from_copies(resources, records)
    left += [
        f"The golden records in the table {name}, until a DAG next publishes to it"
        for name in erasure.tables_written(ledger)
        if name not in tables
    ]
    places = [job.folder, *own_folders, *copies_written(ledger)]
    left += [
        f"Older versions of {file}, if its bucket keeps versions or deleted files"
        for file in map(locate, places)
        if file.scheme
    ]
    try:
        load(resources)
        refresh(resources)
    except CrowderError as error:
        left.append(f"The id, without its text, stays in the published table until a run succeeds. {error}")
    return {
        "forgotten": len(set(records)),
        "out_of_reach": [*left, "Backups, and copies that others have made"],
    }


@committing
def readmit(resources: Resources, name: str) -> None:
    """Let a forgotten id name a record again."""
    if resources.job.streams:
        raise InputError("In a stream an id is used only once. Give the new record an id of its own.")
    recover(resources)
    erasure.readmit(
        resources.ledger, RecordId.parse(name, named_sources=isinstance(resources.job.records, list))
    )
    save_copy(resources.ledger, locate(resources.job.folder))


def _stages(snapshot: Snapshot) -> list[str]:
    return [stage for stage in _STAGES if f"{stage}index" in snapshot.parts]


@restartable
def _require_known(resources: Resources, named: Mapping[str, RecordId]) -> None:
    """Refuse ids of which the job holds nothing, so that a mistyped one does not pass for an erasure."""
    snapshot, ledger, records = resources.loaded(), resources.ledger, list(named.values())
    known = {*forgotten_ids(ledger), *(side for q in ledger.questions() for side in (q.left, q.right))}
    known.update(record for reason in read_reasons(ledger).values() for record in reason.records)
    for stage in _stages(snapshot):
        found = StoredRecords(resources.snapshots, snapshot, stage).locate(records) >= 0
        known.update(record for record, there in zip(records, found, strict=True) if there)
    for name, record in named.items():
        if record not in known and not held_by_copies(resources, record):
            example = str(resources.records(snapshot).ids_at(np.array([0]))[0])
            raise InputError(
                f"The job holds nothing of {name!r}, so no record was forgotten. "
                f"Leave it out, or name a record by its id, such as {example!r}."
            )


@committing
def _blank(resources: Resources, records: Sequence[RecordId]) -> None:
    """Erase the text in the workspace, and the comparison with its words. It works while the input is broken."""
    snapshot, ledger = resources.loaded(), resources.ledger
    before = forgotten_ids(ledger)
    for record in records:
        mark_forgotten(ledger, record)
    if not resources.job.streams:
        unmarked = [record for record in records if not before.get(record)]
        add_fingerprints(
            ledger, row_fingerprints(resources.records(snapshot), unmarked, snapshot.state.generated_ids)
        )
    save_copy(ledger, locate(resources.job.folder))
    blanked: dict[str, pa.Table] = {}
    for stage in _stages(snapshot):
        for index, name in zip(*(snapshot.parts[stage + part] for part in ("index", "text")), strict=True):
            theirs = Records(resources.snapshots.read_file(snapshot, index), pa.table({})).among(records)
            if theirs.any() and name not in blanked:
                text = resources.snapshots.read_file(snapshot, name)
                blanked[name] = pa.table(
                    [pc.if_else(theirs, "", cells) for cells in text.columns], text.column_names
                )
    parts: dict[str, Part] = {
        f"{stage}text": [blanked.get(name, name) for name in snapshot.parts[f"{stage}text"]]
        for stage in _stages(snapshot)
    }
    dropped, state = intake.with_comparison(snapshot.state, {})
    resources.snapshots.commit(
        snapshot, parts | dropped, replace(state, compared=None, compared_under=None, resolved=None)
    )


def _erase_from_crowds(resources: Resources, questions: Sequence[Question]) -> Iterator[str]:
    job = resources.job
    for other in sorted({q.crowd for q in questions if not job.tier_of(q)} - {"review", "simulated", "llm"}):
        yield f"Questions that were put to the {other} crowd. Put that crowd back in the job, and forget again"
    for tier, own in job.by_tier(questions):
        try:
            withdraw(resources, [question for question in own if question.state in OPEN])
            yield from resources.crowd(tier).erase(own) if own else ()
        except CrowderError as error:
            yield f"Questions on the {tier.kind} crowd, until you forget again. {error}"
