"""Decide whether another round follows."""

from airflow_crowder.core.stops import Stop
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.results.export import published
from airflow_crowder.runtime.open_questions import pause_reason
from airflow_crowder.runtime.resources import Resources, Summary, restartable
from airflow_crowder.runtime.tiers import read_tiers
from airflow_crowder.stages.select import target_reached
from airflow_crowder.tables.locations import stamp


@restartable
def conclude(resources: Resources, heard: int | None = None) -> Summary:
    """Note and return the ``stop_reason``. It is ``None`` while there are answers or records for another round.

    :param heard: The number of votes and decisions that this round's questions were chosen by, if more may have
        been published since.
    """
    job, ledger, snapshot = resources.job, resources.ledger, published(resources)
    known = snapshot.state.applied.heard if heard is None else heard
    if ledger.heard() != known or input_changed(job.input_locations, snapshot.state.stamp):
        return {"stop_reason": None}
    if paused := pause_reason(resources):
        stop = paused
    elif ledger.questions(*OPEN):
        stop = Stop.WAITING
    elif target_reached(job, snapshot):
        stop = Stop.TARGET_REACHED
    elif not ledger.accounts(job).has_room:
        stop = Stop.BUDGET_SPENT
    elif _only_guessers_are_left(resources):
        stop = Stop.GUESSING
    else:
        stop = Stop.NOTHING_WORTH_ASKING
    ledger.note_stop(stop)
    return {"stop_reason": stop.value}


def _only_guessers_are_left(resources: Resources) -> bool:
    job, ledger = resources.job, resources.ledger
    accounts, votes = ledger.accounts(job), ledger.votes()
    _, standings = read_tiers(job, ledger.questions(), votes)
    return all(
        found.useless for tier, found in zip(job.tiers, standings, strict=False) if accounts.room(tier) > 0
    )


def input_changed(locations: list[str], loaded_stamp: str | None) -> bool:
    """Return whether the files differ from those that were loaded. Files out of sight count as unchanged."""
    return stamp(locations) not in (None, loaded_stamp)
