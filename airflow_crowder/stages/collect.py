"""Collect the crowd's votes."""

import logging
from itertools import compress

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.core.errors import CrowderError, InputError
from airflow_crowder.core.questions import Answer, Question, State, Vote
from airflow_crowder.core.stops import Stop
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.ledger.spending import accounts
from airflow_crowder.runtime.open_questions import pause_reason, still_wanted, withdraw
from airflow_crowder.runtime.resources import Resources, Summary, restartable

log = logging.getLogger(__name__)

# A small batch can be all "unsure" by chance, so a crowd is given up on only after this many in a row.
_UNSURE_IN_A_ROW = 10


@restartable
def collect_answers(resources: Resources) -> Summary:
    """Commit the votes that have arrived, and withdraw the open questions that should no longer be asked."""
    job, ledger = resources.job, resources.ledger
    collected = withdrawn = 0
    posted = ledger.questions(State.POSTED)
    if elsewhere := [q.crowd for q in posted if q.crowd != "review" and not job.tier_of(q)]:
        raise InputError(
            f"`crowd`: {len(elsewhere)} questions are still open on the {elsewhere[0]} crowd. "
            "Put that crowd back, and run `crowder cancel` to withdraw them."
        )
    for tier, asked in job.by_tier(ledger.questions(State.POSTED, State.ANSWERED, State.CANCELLED)):
        if asked:
            new, freed = _collect_from(resources, tier, asked)
            collected, withdrawn = collected + new, withdrawn + freed
    if ledger.questions(*OPEN):
        with ledger.lock("crowd"):
            withdrawn += _withdraw_unwanted(resources)
    _pause_if_unsure(resources)
    return {
        "collected": collected,
        "withdrawn": withdrawn,
        "open_questions": len(ledger.questions(State.POSTED)),
    }


def collect_if_possible(resources: Resources) -> Summary:
    """Collect at the start of a round, where a platform that is down must not hold up the table."""
    try:
        return collect_answers(resources)
    except InputError:
        raise
    except CrowderError as error:
        log.warning("Going on without new answers: %s", error)
        return {"collected": 0}


def _collect_from(resources: Resources, tier: CrowdSettings, asked: list[Question]) -> tuple[int, int]:
    """Commit a tier's votes. Return how many were new, and how many questions gave way to them."""
    ledger, crowd, withdrawn = resources.ledger, resources.crowd(tier), 0
    posted = [question for question in asked if question.state == State.POSTED]
    votes, known = list(crowd.collect(asked if crowd.revisable else posted)), set(ledger.votes())
    collected, unasked = _commit(resources, tier, [vote for vote in votes if vote not in known])
    for key in crowd.settle(posted, votes):
        ledger.mark_cancelled(key)
    if unasked:
        withdrawn = _make_room(resources, tier, unasked)
        more, unasked = _commit(resources, tier, unasked)
        collected += more
    if unasked:
        log.warning("%d answers that were not asked for will count once the budget allows.", len(unasked))
    return collected, withdrawn


def _commit(resources: Resources, tier: CrowdSettings, votes: list[Vote]) -> tuple[int, list[Vote]]:
    """Write votes. Return how many were new, and those that would pass a cap, which stay on the platform."""
    job, ledger, kept, left = resources.job, resources.ledger, 0, []
    for vote in votes:
        with ledger.changing() as connection:
            before = accounts(connection, job)
            new = ledger.write_vote(connection, vote)
            after = accounts(connection, job)
            if after.total.answers > before.total.answers and after.room(tier) < 0:
                connection.rollback()
                left.append(vote)
            else:
                kept += new
    return kept, left


def _make_room(resources: Resources, tier: CrowdSettings, votes: list[Vote]) -> int:
    """Free budget for ``votes`` by withdrawing the tier's questions on the same pairs, or else its newest."""
    ledger, keys = resources.ledger, {vote.question for vote in votes}
    with ledger.lock("crowd"):
        pairs = {(q.left, q.right) for q in ledger.questions() if q.key in keys}
        own = [q for q in ledger.questions(*OPEN) if resources.job.tier_of(q) == tier]
        questions = sorted(own, key=lambda q: (q.left, q.right) in pairs)
        return withdraw(resources, questions[-len(votes) :])


def _withdraw_unwanted(resources: Resources) -> int:
    questions = resources.ledger.questions(*OPEN)
    wanted = {question.key for question in still_wanted(resources, questions)}
    return withdraw(resources, [question for question in questions if question.key not in wanted])


def _pause_if_unsure(resources: Resources) -> None:
    """Pause the asking when the new votes are all "unsure", and end that pause when a usable one arrives."""
    votes, paused = resources.ledger.votes(), pause_reason(resources)
    applied = result.answers if (result := resources.loaded().state.result) else 0
    # What an earlier tier is unsure of goes on to the next.
    earlier = {q.key for _, own in resources.job.by_tier(resources.ledger.questions())[:-1] for q in own}
    counts = [vote.answer != Answer.UNSURE or vote.question not in earlier for vote in votes]
    votes, new = list(compress(votes, counts)), sum(counts[applied:])
    latest = [vote.answer for vote in votes[-max(new, _UNSURE_IN_A_ROW) :]]
    useless = len(latest) >= _UNSURE_IN_A_ROW and set(latest) == {Answer.UNSURE}
    if useless and new > 0 and not paused:
        resources.ledger.note_stop(Stop.NO_USABLE_ANSWERS)
    elif not useless and paused == Stop.NO_USABLE_ANSWERS:
        resources.ledger.note_stop(None)
