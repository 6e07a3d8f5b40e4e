"""Post questions to the crowd, and collect its votes."""

from airflow_crowder.crowds.base import Crowd, Task
from airflow_crowder.errors import InputError
from airflow_crowder.model.questions import Question, State
from airflow_crowder.model.records import RecordId, Records
from airflow_crowder.progress import track
from airflow_crowder.stages.history import place
from airflow_crowder.stages.resources import Resources, Summary, restartable
from airflow_crowder.store.ledger import OPEN


@restartable
def post_questions(resources: Resources) -> Summary:
    """Post every reserved question. The lock keeps a second run from paying for the same ones."""
    ledger, posted = resources.ledger, 0
    with ledger.lock("crowd"):
        reserved = ledger.questions(State.RESERVED)
        if reserved:
            snapshot = resources.loaded()
            records = resources.records(snapshot)
            tasks = _tasks(
                _wanted(resources, reserved, records, snapshot.facts["shown"]), records, resources.job.id
            )
            for receipt in track(_crowd(resources, records).post(tasks), len(tasks), "posting questions"):
                ledger.mark_posted(receipt.key, receipt.reference, receipt.votes)
                posted += 1
    return {"posted": posted}


@restartable
def collect_answers(resources: Resources) -> Summary:
    """Commit the votes that have arrived, and withdraw the open questions that should no longer be asked."""
    ledger = resources.ledger
    collected = withdrawn = 0
    if posted := ledger.questions(State.POSTED):
        kind = resources.job.crowd and resources.job.crowd.kind
        if elsewhere := [question.crowd for question in posted if question.crowd != kind]:
            raise InputError(
                f"`crowd`: {len(elsewhere)} questions are still open on the {elsewhere[0]} crowd. "
                "Run with that crowd and `budget: {answers: 0}` to collect or withdraw them."
            )
        crowd = _crowd(resources, resources.records(resources.loaded()))
        collected = sum(map(ledger.add_vote, crowd.collect(posted)))
    if ledger.questions(*OPEN):
        with ledger.lock("crowd"):
            withdrawn = _withdraw(resources)
    return {
        "collected": collected,
        "withdrawn": withdrawn,
        "open_questions": len(ledger.questions(State.POSTED)),
    }


def _withdraw(resources: Resources) -> int:
    snapshot = resources.loaded()
    records, questions = resources.records(snapshot), resources.ledger.questions(*OPEN)
    wanted = {question.key for question in _wanted(resources, questions, records, snapshot.facts["shown"])}
    unwanted = [question for question in questions if question.key not in wanted]
    if not unwanted:
        return 0
    crowd = resources.crowd(records)
    confirmed = list(crowd.cancel(unwanted)) if crowd else [question.key for question in unwanted]
    for key in confirmed:
        resources.ledger.mark_cancelled(key)
    return len(confirmed)


def _wanted(
    resources: Resources, questions: list[Question], records: Records, shown: list[str]
) -> list[Question]:
    """Those of the open ``questions`` that today's records, crowd, shown fields and budget still allow."""
    job = resources.job
    if job.crowd is None:
        return []
    binds = place(questions, records)[2]
    current = [
        question
        for question, bound in zip(questions, binds, strict=True)
        if bound
        and question.crowd == job.crowd.kind
        and (question.state == State.POSTED or set(question.left_shown) == set(shown))
    ]
    room = resources.ledger.spending().room(job.budget, job.crowd.price)
    return current[: max(len(questions) + room, 0)]


def _crowd(resources: Resources, records: Records) -> Crowd:
    crowd = resources.crowd(records)
    if crowd is None:
        raise InputError("`crowd` is missing, but the job has open questions. Put it back.")
    return crowd


def _tasks(questions: list[Question], records: Records, id_column: str) -> list[Task]:
    def show(ids: list[RecordId]) -> list[dict[str, str]]:
        texts = records.text_at(records.locate(ids), list(questions[0].left_shown))
        return [
            {**text, id_column: record.id, **({"source": record.source} if record.source else {})}
            for record, text in zip(ids, texts, strict=True)
        ]

    if not questions:
        return []
    return list(map(Task, questions, show([q.left for q in questions]), show([q.right for q in questions])))
