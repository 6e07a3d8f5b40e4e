"""Where a job stands."""

from airflow_crowder.core.questions import Answer
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.runtime.resources import Resources, Summary, restartable
from airflow_crowder.runtime.tiers import read_tiers
from airflow_crowder.tables.locations import locate


@restartable
def status(resources: Resources) -> Summary:
    """Return the figures of ``crowder status``. It creates nothing for a job that has never run."""
    ledger, state = resources.ledger, resources.snapshots.current().state
    entry, result = ledger.entry(), state.published
    answers = len(ledger.votes()) if entry else 0
    return {
        "name": resources.job.name,
        "records": result.records if result else 0,
        "entities": result.entities if result else 0,
        "estimated_f1": result and result.estimated_f1,
        "estimated_f1_interval": result and result.estimated_f1_interval,
        "estimated_precision": result and result.estimated_precision,
        "estimated_recall": result and result.estimated_recall,
        "waiting_merges": result.waiting_merges if result else 0,
        "answers": answers,
        "answers_not_applied": max(answers - (result.answers if result else 0), 0),
        "open_questions": len(ledger.questions(*OPEN)) if entry else 0,
        "money": float(ledger.spending().money) if entry else 0.0,
        "tiers": _tiers(resources),
        "left_out": state.left_out,
        "stop_reason": entry.stop_reason if entry else None,
        "stop_detail": entry.stop_detail if entry else None,
        "published": str(locate(resources.job.published_location)) if result else None,
    }


def _tiers(resources: Resources) -> list[Summary]:
    """Each tier's answers, spending and measured accuracy."""
    job, ledger = resources.job, resources.ledger
    votes, questions = (ledger.votes(), ledger.questions()) if ledger.entry() else ([], [])
    spent = ledger.accounts(job).tiers if questions else {}
    found = []
    _, standings = read_tiers(job, questions, votes)
    for (tier, own), standing in zip(job.by_tier(questions), standings, strict=False):
        keys = {question.key for question in own}
        answers = [vote.answer for vote in votes if vote.question in keys]
        found.append(
            {
                "name": tier.name,
                "kind": tier.kind,
                "trusted": tier.trusted,
                "answers": len(answers),
                "unsure": answers.count(Answer.UNSURE),
                "open_questions": sum(question.state in OPEN for question in own),
                "money": float(spent[tier.name].money) if own else 0.0,
                "checked": standing.sample[1],
                "accuracy": _share(*standing.sample),
                "controls": standing.controls[1],
                "accuracy_on_controls": _share(*standing.controls),
                "repeats_itself": standing.only_repeats,
                "guesses": standing.useless,
            }
        )
    return found


def _share(right: int, answers: int) -> float | None:
    return right / answers if answers else None
