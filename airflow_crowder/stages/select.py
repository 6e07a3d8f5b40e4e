"""Select questions, and reserve their budget."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.core.history import Standing, Turn
from airflow_crowder.core.questions import Question, State, question_key
from airflow_crowder.core.records import Records
from airflow_crowder.crowds.base import Task
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.presets.base import Selection
from airflow_crowder.runtime.history import Feedback, fingerprints
from airflow_crowder.runtime.open_questions import pause_reason, tasks_for
from airflow_crowder.runtime.resources import Resources, Summary, committing
from airflow_crowder.stages.train import trained
from airflow_crowder.store.snapshots import Snapshot

log = logging.getLogger(__name__)

# While an earlier tier is at work, a later one gets at most this share of its budget, in so many steps.
_EARLY_SHARE, _EARLY_STEPS = 1 / 3, 3
_CHEAPEST = 0.01  # no answer counts as cheaper than this share of the dearest


@committing
def select_questions(resources: Resources, follow_up: bool = False) -> Summary:
    """Top each tier's open questions up to a batch, so that running twice asks no more than running once.

    :param follow_up: Whether the loop itself started this round. Such a round does not end a pause.
    """
    job, ledger = resources.job, resources.ledger
    if follow_up and pause_reason(resources):
        return {"selected": 0}
    ledger.note_stop(None)
    reserved = [
        question
        for tier in job.tiers
        if (wanted := _next_questions(resources, tier))
        for question in ledger.reserve(wanted, job, tier)
    ]
    return {"selected": len(reserved)}


@committing
def preview_questions(resources: Resources) -> list[Task]:
    """Return the questions that the next round would post, without reserving them."""
    chosen: list[Question] = []
    for tier in resources.job.tiers:
        chosen += _next_questions(resources, tier, chosen)
    return tasks_for(resources, resources.ledger.questions(State.RESERVED) + chosen)


def target_reached(job: Job, snapshot: Snapshot) -> bool:
    """Return whether even the lower end of the last result's estimate meets ``target_f1``."""
    interval = snapshot.state.result and snapshot.state.result.estimated_f1_interval
    return bool(job.target_f1 and interval and interval[0] >= job.target_f1)


def _turn(resources: Resources, tier: CrowdSettings, planned: Sequence[Question]) -> Turn:
    """Return how many questions a tier may get now, and on what terms."""
    job, ledger, tiers = resources.job, resources.ledger, resources.job.tiers
    accounts, place = ledger.accounts(job), tiers.index(tier)
    for other, own in job.by_tier(planned):
        accounts = accounts.reserving(other, len(own))
    waiting = [len(own) for _, own in job.by_tier([*ledger.questions(*OPEN), *planned])]
    room, allowance = accounts.room(tier), accounts.allowance(tier)
    # Its answers are worth most once the earlier tiers have done what they can.
    if progress := [
        (accounts.tiers[earlier.name].answers - count) / max(accounts.allowance(earlier), 1)
        for earlier, count in zip(tiers[:place], waiting, strict=False)
        if count
    ]:
        steps = math.ceil(_EARLY_STEPS * min(progress))
        room -= allowance - int(allowance * _EARLY_SHARE * steps / _EARLY_STEPS)
    count = min(room, accounts.batch_size(tier) - waiting[place])
    return Turn(count, place, allowance, early=bool(progress))


def _relative_price(job: Job, standings: Sequence[Standing], place: int) -> float:
    """Return what a tier's information costs, as a share of the dearest tier's."""
    prices = [
        float(tier.cost) / max(1 - 2 * standing.error, 0.1) ** 2
        for tier, standing in zip(job.tiers, standings, strict=False)
    ]
    return max(prices[place] / max(prices), _CHEAPEST) if any(prices) and prices[-1] else 1


def _next_questions(
    resources: Resources, tier: CrowdSettings, planned: Sequence[Question] = ()
) -> list[Question]:
    job, turn = resources.job, _turn(resources, tier, planned)
    if turn.count <= 0:
        return []
    # Before training: a pair answered meanwhile would be neither open nor known to the model, and be asked again.
    feedback = resources.feedback(resources.loaded(), planned)
    standings = feedback.history.standings
    if standings[turn.tier].useless:
        log.warning(
            "The crowd %r is no longer asked, as its answers are no better than guesses. "
            "Once it is repaired, give it a new `name` to have it measured afresh.",
            tier.name,
        )
        return []
    turn = replace(turn, price=_relative_price(job, standings, turn.tier))
    if target_reached(job, snapshot := trained(resources)):
        return []
    records = resources.records(snapshot)
    selections = resources.preset(records).select(
        resources.compared(snapshot), feedback.history, snapshot.state.model or {}, turn, resources.executor
    )
    shown = snapshot.state.shown
    return [
        question
        for some in selections
        for question in _questions(some, tier, resources, records, feedback, shown)
    ]


def _questions(
    selection: Selection,
    tier: CrowdSettings,
    resources: Resources,
    records: Records,
    feedback: Feedback,
    shown: list[str],
) -> Iterator[Question]:
    job, pairs = resources.job, selection.pairs
    for left, right, left_text, right_text in zip(
        records.ids_at(pairs.left),
        records.ids_at(pairs.right),
        records.text_at(pairs.left, shown),
        records.text_at(pairs.right, shown),
        strict=True,
    ):
        attempt = feedback.attempts[frozenset((left, right))]
        while question_key(job.name, left, right, attempt) in feedback.keys:  # these ids were once others'
            attempt += 1
        yield Question(
            key=question_key(job.name, left, right, attempt),
            left=left,
            right=right,
            left_shown=fingerprints(left_text),
            right_shown=fingerprints(right_text),
            purpose=selection.purpose,
            attempt=attempt,
            crowd=tier.kind,
            tier=tier.name,
            trusted=tier.trusted,
        )
