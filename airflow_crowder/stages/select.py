"""Select questions, and reserve their budget."""

from collections.abc import Iterator

from airflow_crowder.model.questions import Question, question_key
from airflow_crowder.model.records import Records
from airflow_crowder.presets.base import Selection
from airflow_crowder.stages.conclude import target_reached
from airflow_crowder.stages.history import Book, fingerprints
from airflow_crowder.stages.resources import Resources, Summary, restartable
from airflow_crowder.stages.train import trained
from airflow_crowder.store.ledger import OPEN


@restartable
def select_questions(resources: Resources) -> Summary:
    """Top the open questions up to ``batch_size``, so that running twice asks no more than running once."""
    job, ledger = resources.job, resources.ledger
    if job.crowd is None:
        return {"selected": 0}
    with ledger.lock("select"):
        room = ledger.spending().room(job.budget, job.crowd.price)
        count = min(room, job.batch_size - len(ledger.questions(*OPEN)))
        if count <= 0:
            return {"selected": 0}
        snapshot = trained(resources)
        if target_reached(job, snapshot):
            return {"selected": 0}
        records, book = resources.records(snapshot), resources.book(snapshot)
        selections = resources.preset(records).select(
            resources.compared(snapshot), book.history, snapshot.facts["model"], count, resources.executor
        )
        wanted = [
            question
            for selection in selections
            for question in _questions(selection, resources, records, book, snapshot.facts["shown"])
        ]
        reserved = ledger.reserve(wanted, budget=job.budget, price=job.crowd.price, max_open=job.batch_size)
    return {"selected": len(reserved)}


def _questions(
    selection: Selection, resources: Resources, records: Records, book: Book, shown: list[str]
) -> Iterator[Question]:
    job, pairs = resources.job, selection.pairs
    for left, right, left_text, right_text in zip(
        records.ids_at(pairs.left),
        records.ids_at(pairs.right),
        records.text_at(pairs.left, shown),
        records.text_at(pairs.right, shown),
        strict=True,
    ):
        attempt = book.attempts[frozenset((left, right))]
        yield Question(
            key=question_key(job.name, left, right, attempt),
            left=left,
            right=right,
            left_shown=fingerprints(left_text),
            right_shown=fingerprints(right_text),
            purpose=selection.purpose,
            attempt=attempt,
            crowd=job.crowd.kind if job.crowd else "",
        )
