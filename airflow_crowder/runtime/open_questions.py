"""What several stages do with the questions that are reserved or posted."""

from airflow_crowder.core.questions import Question, State
from airflow_crowder.core.records import RecordId
from airflow_crowder.core.stops import PAUSES, Stop
from airflow_crowder.crowds.base import Task
from airflow_crowder.runtime.history import place
from airflow_crowder.runtime.resources import Resources


def pause_reason(resources: Resources) -> Stop | None:
    """Return why the job asks no new questions for now, or ``None`` if it may ask."""
    entry = resources.ledger.entry()
    return Stop(entry.stop_reason) if entry and entry.stop_reason in PAUSES else None


def still_wanted(resources: Resources, questions: list[Question]) -> list[Question]:
    """Return those of the open ``questions`` that the current records, tiers, shown fields and budgets allow."""
    job, snapshot = resources.job, resources.loaded()
    binds = place(questions, resources.records(snapshot))[2]
    current = {
        question.key
        for question, bound in zip(questions, binds, strict=True)
        if bound and (question.state == State.POSTED or set(question.left_shown) == set(snapshot.state.shown))
    }
    accounts, wanted = resources.ledger.accounts(job), set()
    for tier, own in job.by_tier(questions):
        wanted.update([q.key for q in own if q.key in current][: max(len(own) + accounts.room(tier), 0)])
    return [question for question in questions if question.key in wanted]


def tasks_for(resources: Resources, questions: list[Question]) -> list[Task]:
    """Give each question the text of its two records."""
    records = resources.records(resources.loaded())

    def show(ids: list[RecordId]) -> list[dict[str, str]]:
        texts = records.text_at(records.locate(ids), list(questions[0].left_shown))
        return [
            {**text, resources.job.id: record.id, **({"source": record.source} if record.source else {})}
            for record, text in zip(ids, texts, strict=True)
        ]

    if not questions:
        return []
    return list(map(Task, questions, show([q.left for q in questions]), show([q.right for q in questions])))


def withdraw(resources: Resources, questions: list[Question]) -> int:
    """Take open questions back from the crowd, free their budget, and return how many it confirmed."""
    # Those of a crowd that has left the job were never confirmed as posted, or are only on the review page.
    confirmed = [question.key for question in questions if not resources.job.tier_of(question)]
    for key in confirmed:
        resources.ledger.mark_cancelled(key)
    for tier, own in resources.job.by_tier(questions):
        for key in list(resources.crowd(tier).cancel(own)) if own else ():
            resources.ledger.mark_cancelled(key)
            confirmed.append(key)
    return len(confirmed)
